// Keyboard shortcuts. A control names its own in aria-keyshortcuts; the tooltips and the list come from there.

import { $, $$, element } from "./dom.js";

const keysOf = (control) => control.getAttribute("aria-keyshortcuts").split(" ");
const nameOf = (control) => control.ariaLabel ?? control.textContent;
const spelt = (keys) => keys.replace("Control", /Mac/.test(navigator.platform) ? "⌘" : "Ctrl");

export const tooltip = (control, text = nameOf(control)) => (control.title = `${text} (${spelt(keysOf(control)[0])})`);

/** `first` is offered each key before the controls are, and returns whether it took it. */
export function listenForKeys(first) {
  for (const control of $$("[aria-keyshortcuts]")) {
    if (!control.title) tooltip(control);
    const keys = element("dd", {}, element("kbd", {}, spelt(keysOf(control)[0])));
    $("#keys").append(element("div", {}, element("dt", {}, nameOf(control)), keys));
  }
  $("#help").onclick = () => $("#shortcuts").showModal();
  addEventListener("keydown", (event) => {
    if (event.altKey || $("dialog[open]") || belongsToTarget(event)) return;
    const keys = pressed(event);
    const control = $$("[aria-keyshortcuts]:enabled").find((each) => each.offsetParent && keysOf(each).includes(keys));
    if (first(keys)) event.preventDefault();
    else if (control) {
      event.preventDefault();
      if (!event.repeat || event.ctrlKey || event.metaKey) control.click();
    }
  });
}

function belongsToTarget({ target, key }) {
  if (target.matches("input[type=text], input[type=number], select")) return true;
  if (key.startsWith("Arrow")) return target.matches("input, [role=slider]");
  return (key === "Enter" || key === " ") && target.matches("button, a, [type=checkbox]");
}

function pressed({ key, code, ctrlKey, metaKey, shiftKey }) {
  if (/^[^\0-\x7f]$/.test(key) && code.startsWith("Key")) key = code.slice(3); // as on a Hebrew keyboard
  const letter = /^[a-z]$/i.test(key);
  return `${ctrlKey || metaKey ? "Control+" : ""}${shiftKey && letter ? "Shift+" : ""}${letter ? key.toUpperCase() : key}`;
}
