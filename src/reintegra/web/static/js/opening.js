// Beginning a project: from a file that is chosen or dropped, a sample, or the server's folder.

import { ask, perform, upload } from "./api.js";
import { $$, fileName } from "./dom.js";
import { askUser, complain } from "./status.js";
import { bytes } from "./words.js";

export const IMAGES = ".tif,.tiff,.png,.jpg,.jpeg,.jp2,.j2k,.jpf,.jpx,.webp";
export const addressOf = (project) => `/?project=${project.id}`;
let opening = false;

/** `source` is a File, or else {file: name} or {sample: true}. */
export async function begin(kind, source) {
  if (opening) return;
  opening = true;
  try {
    const job = await (source instanceof File ? send(kind, source) : perform(`/api/projects?${query(kind, source)}`));
    sessionStorage.setItem("notices", JSON.stringify(job.notices));
    if (job.result) location.assign(addressOf(job.result));
  } catch (error) {
    complain(error);
  }
  opening = false;
}

/** With `asMask`, a dropped file may also be a mask for the open project. */
export function acceptDrops(asMask) {
  const zoneOf = (event) => event.target.closest?.("[data-opens]");
  const light = (zone) => $$("[data-opens]").forEach((each) => each.classList.toggle("over", each === zone));
  addEventListener("dragleave", () => light(null));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    light(zoneOf(event));
  });
  addEventListener("drop", async (event) => {
    event.preventDefault();
    light(null);
    const [file] = event.dataTransfer.files;
    if (!file) return;
    const uses = { ...(asMask && { mask: "A mask" }), manuscript: "A manuscript", painting: "A painting" };
    const use = zoneOf(event)?.dataset.opens ?? (await askUser("What is this file?", [fileName(file.name)], uses));
    if (use === "mask") asMask(file);
    else if (use) begin(use, file);
  });
}

const query = (kind, source) => new URLSearchParams({ kind, ...source });

async function send(kind, file) {
  const limit = (await ask("GET", "/api/setup")).upload_limit;
  if (file.size <= limit) return upload(`/api/projects?${query(kind, { name: file.name })}`, file);
  throw new Error(`${file.name}: is ${bytes(file.size)}, past the limit of ${bytes(limit)}. Name its folder when you start the server.`);
}
