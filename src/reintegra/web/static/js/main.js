// The page's start. The address names the project, so a reload comes back to it.

import { ask } from "./api.js";
import { $$, icon } from "./dom.js";
import { showHome } from "./home.js";
import { acceptDrops } from "./opening.js";
import { complain, showJob, tell } from "./status.js";

async function openBench(id) {
  const slow = setTimeout(() => showJob({ label: "Opening", cancel: () => location.assign("/") }), 400);
  const project = await ask("GET", `/api/projects/${encodeURIComponent(id)}`).finally(() => {
    clearTimeout(slow);
    showJob(null);
  });
  const { open } = await import(`./${project.kind}/main.js`);
  return open(project);
}

for (const part of $$("[data-icon]")) part.prepend(icon(part.dataset.icon));
for (const button of $$("[data-close]")) button.onclick = () => button.closest("dialog").close();
addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // the Back button shows no stale work
// A clicked button lets go of the focus, so that Space and Enter go on working on the picture.
addEventListener("click", ({ target, detail }) => detail && target.closest("#bench :is(button, [type=checkbox])")?.blur());

const id = new URLSearchParams(location.search).get("project");
const bench = id && (await openBench(id).catch(complain));
acceptDrops(bench && ((file) => bench.importMask(file)));
if (!bench) await showHome().catch(complain);

// What the server said while it began this project.
for (const notice of JSON.parse(sessionStorage.getItem("notices")) ?? []) tell(notice);
sessionStorage.removeItem("notices");
