// What the page says to the user: progress, notices, errors and questions.

import { $, element, fileName } from "./dom.js";

const NOTICE_SECONDS = 10;

export function showJob(job) {
  $("#job").hidden = !job;
  if (!job) return;
  const place = $("dialog[open]") ?? $("#status"); // nothing behind a dialog can be clicked
  if ($("#job").parentNode !== place) place.append($("#job"));
  $("#job-label").textContent = `${job.label}…`;
  if (job.progress) $("#progress").value = job.progress;
  else $("#progress").removeAttribute("value");
  $("#cancel").onclick = job.cancel;
}

/** Most messages begin with a file's name, which may run right to left. */
export function sentence(text) {
  const [, name, rest] = text.match(/^(.+?)(: .*)$/s) ?? [];
  return name ? [fileName(name), rest] : [text];
}

export function tell(text, kind = "notice") {
  const close = element("button", { className: "quiet", ariaLabel: "Dismiss" }, "×");
  const message = element("div", { className: `floating ${kind}` }, element("p", {}, ...sentence(text)), close);
  close.onclick = () => message.remove();
  $("#messages").replaceChildren(...[...$("#messages").children].filter((old) => old.textContent !== text), message);
  if (kind === "notice") setTimeout(close.onclick, 1000 * NOTICE_SECONDS);
}

export const complain = (error) => tell(error.message, "error");

/** Resolves to the key of the chosen answer, or to "" if none was. The last answer is the main one. */
export function askUser(question, about, answers) {
  const dialog = $("#asking");
  const buttons = Object.entries({ "": "Cancel", ...answers }).map(([key, label]) =>
    element("button", { onclick: () => dialog.close(key) }, label),
  );
  buttons.at(-1).className = "primary";
  $("#question").textContent = question;
  $("#about").replaceChildren(...about);
  $("#answers").replaceChildren(...buttons);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
