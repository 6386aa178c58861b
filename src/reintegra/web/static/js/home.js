// The first page: ways to begin, the saved projects, and the folder named at start.

import { ask } from "./api.js";
import { $, $$, chooseFile, element, fileName, icon } from "./dom.js";
import { IMAGES, addressOf, begin } from "./opening.js";
import { askUser, complain, sentence } from "./status.js";
import { bytes, capital, count } from "./words.js";

const LISTED = 200;

export async function showHome() {
  $("#home").hidden = false;
  for (const start of $$("[data-opens]")) {
    const kind = start.dataset.opens;
    start.querySelector("[data-choose]").onclick = () => chooseFile(IMAGES, (file) => begin(kind, file));
    start.querySelector("[data-sample]").onclick = () => begin(kind, { sample: true });
  }
  const [setup] = await Promise.all([ask("GET", "/api/setup"), showProjects()]);
  $("#limit").textContent = bytes(setup.upload_limit);
  if (setup.folder === null) return;
  const files = await ask("GET", "/api/folder");
  $("#folder").hidden = false;
  $("#folder-name").textContent = setup.folder;
  $("#filter").oninput = () => showFiles(files);
  showFiles(files);
}

async function showProjects() {
  const projects = await ask("GET", "/api/projects");
  $("#recent").hidden = !projects.length;
  $("#projects").replaceChildren(...projects.map(card));
}

function card(project) {
  const { id, name, kind, saved, error } = project;
  const when = new Date(saved).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" });
  const link = element(
    "a",
    { href: addressOf(project), title: name },
    element("img", { src: `/api/projects/${id}/thumbnail`, alt: "", loading: "lazy" }),
    element("p", {}, fileName(name)),
    element("p", { className: error ? "fault" : "hint" }, ...(error ? sentence(error) : [`${capital(kind)} · ${when}`])),
  );
  return element("li", {}, link, element("button", { ariaLabel: `Delete ${name}`, onclick: () => remove(project) }, icon("close")));
}

async function remove({ id, name }) {
  const about = ["All work on ", fileName(name), " will be gone for good. The file that you opened is not touched."];
  if (await askUser("Delete this project?", about, { yes: "Delete" })) {
    await ask("DELETE", `/api/projects/${id}`).then(showProjects).catch(complain);
  }
}

function showFiles(files) {
  const found = files.filter((name) => name.toLowerCase().includes($("#filter").value.toLowerCase()));
  const opener = (kind, file) =>
    element("button", { className: "small", ariaLabel: `Open ${file} as a ${kind}`, onclick: () => begin(kind, { file }) }, capital(kind));
  const row = (file) =>
    element("li", { className: "row" }, element("p", {}, fileName(file)), opener("painting", file), opener("manuscript", file));
  $("#files").replaceChildren(...found.slice(0, LISTED).map(row));
  const more = `The first ${LISTED} of ${count(found.length)} are shown. Filter to find the others.`;
  $("#files-note").textContent = found.length > LISTED ? more : found.length ? "" : "No image was found.";
}
