// Making and finding elements. Text only ever enters the page as text nodes, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A user's own text, isolated so that its direction cannot reorder what stands beside it. */
export const isolated = (text) => element("bdi", {}, text);

/** A file's name or path. Each part runs in its own direction, and the ending stays at the end. */
export function fileName(name) {
  const parts = name.split(/(\/|(?:\.[a-z][a-z0-9]*)+$)/i).map((part, index) => (index % 2 ? part : isolated(part)));
  return element("bdi", { dir: "ltr" }, ...parts);
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `/static/icons.svg#${name}`);
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.append(use);
  return svg;
}

export const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

export function toggle(button, changed) {
  button.onclick = () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    changed(isPressed(button));
  };
}

export function chooseFile(accept, chosen) {
  const input = element("input", { type: "file", accept, onchange: () => chosen(input.files[0]) });
  input.click();
}
