// The workbench for a manuscript.

import { Bench } from "../bench.js";
import { $, $$, toggle } from "../dom.js";
import { exporting } from "../exporting.js";
import { Toolbox } from "../toolbox.js";
import { boxing } from "./boxing.js";
import { Choice } from "./choice.js";
import { evidence } from "./evidence.js";
import { drawLetters, selecting } from "./letters.js";
import { transcription } from "./transcription.js";

const WHY = {
  unread: "This photograph has not been read yet.",
  masks: "The masks have changed since the last reading.",
  model: "Another release or model made this reading. Read again to go on; your decisions are kept.",
};

export function open(project) {
  const maskLayer = () => $("[name=layer]:checked").value;
  const bench = new Bench(project, maskLayer);
  const { session, viewer, layers } = bench;
  const choice = new Choice(session);
  const options = () => ({ rotate: $("#rotate").value === "" ? null : Number($("#rotate").value) });
  const readIfStale = () => session.run("manuscript/read", options(), { when: ({ stale }) => stale });

  async function add(box) {
    if (!(await session.run("manuscript/edit", { box }))) return;
    toolbox.choose("select");
    choice.selectAt(box);
  }

  viewer.painters.push((context) => {
    layers.original.draw(viewer);
    if (["select", "box"].includes(toolbox.name)) return;
    for (const name of ["lost", "ink"]) {
      context.globalAlpha = name === maskLayer() ? 1 : 0.3;
      layers[name].draw(viewer);
    }
  });
  drawLetters(bench, choice, () => ["select", "box"].includes(toolbox.name));
  const toolbox = new Toolbox(viewer, {
    ...bench.maskTools(),
    select: selecting(bench, choice),
    box: boxing(viewer, add),
  });
  toolbox.choose("select");
  choice.addEventListener("change", () => choice.letter && toolbox.choose("select"));
  transcription(bench, choice);
  evidence(bench, choice);

  for (const id of ["#boxes", "#completions"]) toggle($(id), () => viewer.redraw());
  for (const input of $$("[name=layer]")) input.onchange = () => viewer.redraw();
  $("#read").onclick = readIfStale;
  $("#rotate").onchange = () => session.run("manuscript/read", options()).then(() => showReading(session.project));
  $("[name=marks]").value = project.page?.direction === "ltr" ? "leiden" : "djd";
  exporting(session, "manuscript/export", () => ({ marks: $("[name=marks]").value }), readIfStale);
  session.watch(showReading);
  session.resume();
  if (!project.undo && !project.redo && !project.jobs.length) {
    $("#reread").hidden = true;
    readIfStale().then(() => showReading(session.project));
  }
  return bench;
}

function showReading({ stale, reading }) {
  $("#reread").hidden = !stale;
  $("#reread-why").textContent = WHY[stale] ?? "";
  $("#read").textContent = reading ? "Read again" : "Read";
  $("#rotate").value = reading?.rotate ?? "";
  $("#export").disabled = !reading;
}
