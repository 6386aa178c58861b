// The workbench for a painting.

import { Bench } from "../bench.js";
import { $, $$, isPressed, toggle } from "../dom.js";
import { exporting } from "../exporting.js";
import { holds } from "../geometry.js";
import { Toolbox } from "../toolbox.js";
import { count, percent } from "../words.js";
import { border } from "./border.js";
import { compare } from "./compare.js";
import { selection } from "./selection.js";

export function open(project) {
  const bench = new Bench(project, () => "marked");
  const { session, viewer } = bench;
  const manner = styleOptions(project);
  const fill = (options) => session.run("painting/fill", { ...manner(), ...options });
  const fillAll = () => session.run("painting/fill", manner(), { when: ({ layers }) => layers.marked.area });
  const threshold = (slider) => 1 - $(slider).valueAsNumber / 100;

  function marked(done) {
    $("#fill").disabled = false; // a key may be pressed before the server has the mark
    done.then(() => showAmounts(session.project));
    if ($("#at-once").checked) fillAll();
  }

  async function detect(options) {
    const after = await session.run("painting/detect", options);
    if (after?.layers.proposed.area) toolbox.choose("select");
  }

  function pickColour(at, { shiftKey }) {
    if (!holds([0, 0, project.width, project.height], at)) return;
    if (shiftKey) detect({ kinds: ["losses"], like: [at.map(Math.floor)], threshold: threshold("#tolerance") });
    else marked(session.run("painting/colour", { at, threshold: threshold("#tolerance") }));
  }

  drawLayers(bench);
  const toolbox = new Toolbox(viewer, {
    ...bench.maskTools(marked),
    select: selection(bench, fill),
    colour: { cursor: "crosshair", click: pickColour },
    border: border(bench, (by, seed) => session.run("painting/extend", { ...manner(), by, seed })),
  });
  toolbox.choose("brush");

  $("#detect").onclick = () =>
    detect({ kinds: $$("#kinds :checked").map(({ value }) => value), threshold: threshold("#sensitivity") });
  $("#kinds").onchange = () => ($("#detect").disabled = !$("#kinds :checked"));
  $("#accept-all").onclick = () => marked(session.run("painting/accept"));
  $("#reject-all").onclick = () => session.run("painting/clear", { layer: "proposed" });
  $("#grow").onclick = () => session.run("painting/grow");
  $("#fill").onclick = fillAll;
  $("#refill").onclick = () => fill({ layer: "filled" });
  session.watch(showAmounts);
  exportOptions(session);
  session.resume();
  return bench;
}

function drawLayers({ viewer, layers, session }) {
  const before = compare(viewer);
  toggle($("#invented"), () => viewer.redraw());
  viewer.painters.push((context) => {
    layers.restored.draw(viewer);
    if (isPressed($("#invented"))) {
      layers.filled.draw(viewer);
      context.beginPath();
      context.rect(...session.project.box);
      context.rect(...layers.original.box);
      Object.assign(context, { fillStyle: layers.filled.tint, globalAlpha: 0.4 });
      context.fill("evenodd");
      context.globalAlpha = 1;
    }
    layers.proposed.draw(viewer);
    layers.marked.draw(viewer);
    if (before()) {
      viewer.clipped(before(), () => {
        context.clearRect(...viewer.visible);
        layers.original.draw(viewer);
      });
    }
  });
}

/** Returns a function that gives the chosen style and stroke. */
function styleOptions({ dpi }) {
  const chosen = () => $("#styles :checked");
  $("#stroke-label").textContent = `Stroke width, in ${dpi ? "millimetres" : "pixels"}`;
  $("#stroke").placeholder = "auto";
  $("#styles").onchange = () => {
    $("#style-says").textContent = chosen().dataset.says;
    $("#stroke-row").hidden = chosen().value !== "tratteggio";
  };
  $("#styles").onchange();
  return () => ({ style: chosen().value, stroke: $("#stroke").valueAsNumber || null });
}

function showAmounts({ layers: { marked, proposed, filled }, border, width, height }) {
  const amount = ({ area }) => (area < 1e6 ? `${count(area)} px` : percent(area / (width * height)));
  $("#proposal").hidden = !proposed.area;
  $("#proposal-facts").textContent = `${amount(proposed)} proposed`;
  $("#marked-facts").textContent = marked.area ? `${amount(marked)} marked` : "Nothing marked";
  $("#filled-facts").textContent = filled.area ? `${amount(filled)} filled` : "Nothing filled";
  $("#fill").disabled = $("#grow").disabled = !marked.area;
  $("#refill").disabled = !filled.area;
  $("#export").disabled = !filled.area && !border;
}

function exportOptions(session) {
  const { stem, suffix, report } = $("#export-form").elements;
  const [, name, ending] = session.project.output.match(/^(.*)(\.\w+)$/s);
  stem.value = name;
  suffix.value = ending.toLowerCase().replace(".tiff", ".tif");
  exporting(session, "painting/export", () => ({ output: stem.value + suffix.value, report: report.checked }));
}
