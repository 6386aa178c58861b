// One area, chosen with a click, and what can be done to it alone.

import { ask } from "../api.js";
import { $, $$ } from "../dom.js";
import { grown } from "../geometry.js";
import { complain } from "../status.js";
import { capital, count } from "../words.js";

const REACH = 8; // CSS pixels by which a click may miss
const CLEARING = { marked: "Unmark", proposed: "Reject", filled: "Remove the fill" };

export function selection({ viewer, session }, fill) {
  let [area, asked] = [null, 0];

  function show(found) {
    area = found;
    asked += 1;
    $("#area").hidden = !area;
    viewer.redraw();
    if (!area) return;
    const { dpi } = session.project;
    const size = dpi ? `${count(Number((area.area * (25.4 / dpi) ** 2).toPrecision(3)))} mm²` : `${count(area.area)} px`;
    $("#area-title").textContent = capital(area.layer);
    $("#area-facts").textContent = area.style ? `${size} · ${area.style} · variant ${area.seed + 1}` : size;
    $("#area-clear").textContent = CLEARING[area.layer];
    for (const button of $$("#area [data-layer]")) button.hidden = button.dataset.layer !== area.layer;
    $("#area-again").disabled = ["smooth", "neutral"].includes(area.style); // these have only one outcome
  }

  async function select([x, y], reach) {
    const mine = ++asked;
    const found = await ask("GET", `${session.address}/painting/area?${new URLSearchParams({ x, y, reach })}`).catch(complain);
    if (mine === asked) show(found);
  }

  session.watch(() => area && select(area.at, 0));
  $("#area-fill").onclick = () => fill({ at: area.at });
  $("#area-again").onclick = () => fill({ layer: "filled", at: area.at, style: area.style, seed: (area.seed += 1) });
  $("#area-accept").onclick = () => session.run("painting/accept", { at: area.at });
  $("#area-clear").onclick = () => session.run("painting/clear", { layer: area.layer, at: area.at });
  $("#styles").addEventListener("change", () => area?.layer === "filled" && fill({ layer: "filled", at: area.at }));

  return {
    click: (point) => select(point, Math.min(1000, Math.ceil(REACH / viewer.scale))),
    reset: () => show(null),
    draw() {
      if (area) viewer.outline((path) => path.roundRect(...grown(area.box, 6 / viewer.scale), 5 / viewer.scale));
    },
  };
}
