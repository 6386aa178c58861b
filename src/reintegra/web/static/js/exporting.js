// The export dialog: have the server write the files, then offer them.

import { $, element, fileName } from "./dom.js";
import { sentence } from "./status.js";
import { bytes } from "./words.js";

const ROLES = {
  image: "The restored picture",
  mask: "What was invented",
  layer: "The fill alone",
  annotations: "Outlines for IIIF",
  record: "The record",
  report: "The report",
  completed: "The completed picture",
  transcription: "The transcription",
  epidoc: "EpiDoc",
  alto: "ALTO",
  ink: "The ink mask",
  lost: "The lost mask",
};

/** `options` gives the request's body. `first` does whatever must come before an export. */
export function exporting(session, action, options, first) {
  function show(made) {
    $("#exported").replaceChildren(...(made?.files ?? []).map((file) => row(made.address, file)));
    $("#export-make").hidden = !!made;
    Object.assign($("#export-all"), { hidden: !made, href: made?.address ?? "" });
  }

  function say(text, kind) {
    $("#export-note").replaceChildren(...(text ? sentence(text) : []));
    $("#export-note").className = kind === "error" ? "fault" : "hint";
  }

  function reset() {
    show(null);
    say("");
  }

  $("#export").onclick = () => {
    reset();
    $("#exporting").showModal();
    $("#export-make").focus();
  };
  $("#export-form").oninput = reset;
  $("#export-form").onsubmit = async (event) => {
    event.preventDefault();
    const asked = JSON.stringify(options());
    reset();
    $("#export-make").disabled = true;
    first?.();
    const made = await session.run(action, options(), { say });
    $("#export-make").disabled = false;
    if (asked !== JSON.stringify(options())) return;
    show(made);
    if (!$("#exporting").open && made) $("#exporting").showModal();
    $("#export-all").focus();
  };
}

function row(address, { role, name, bytes: size }) {
  const link = element("a", { href: `${address}?${new URLSearchParams({ name })}`, download: name }, ROLES[role] ?? role);
  return element("li", {}, link, element("span", { className: "hint", title: name }, fileName(name)), bytes(size));
}
