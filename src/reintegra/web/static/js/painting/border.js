// Extending the picture, by dragging an edge or by typing its width.

import { $, $$, colour } from "../dom.js";
import { grown, holds } from "../geometry.js";

const GRIP = 14; // CSS pixels on either side of an edge

/** `extend` is given the four widths, or null for no border, and a seed. */
export function border({ viewer, session }, extend) {
  const inputs = $$("#sides input");
  const sides = () => inputs.map((input) => input.valueAsNumber || 0);
  const { width, height } = session.project;
  const boxOf = ([left, top, right, bottom]) => [-left, -top, width + left + right, height + top + bottom];
  let edge = -1;

  function show({ border }) {
    inputs.forEach((input, side) => (input.value = border?.by[side] ?? 0));
    $("#border-again").disabled = $("#border-remove").disabled = !border;
    viewer.redraw();
  }

  function edgeAt(point) {
    const box = boxOf(sides());
    const gaps = [box[0], box[1], box[0] + box[2], box[1] + box[3]].map((at, side) => Math.abs(point[side % 2] - at));
    const closest = Math.min(...gaps);
    return closest * viewer.scale < GRIP && holds(grown(box, GRIP / viewer.scale), point) ? gaps.indexOf(closest) : -1;
  }

  async function apply(by, seed = 0) {
    await extend(by?.some(Boolean) ? by : null, seed);
    show(session.project);
  }

  session.watch(show);
  $("#sides").oninput = () => viewer.redraw();
  $("#sides").onsubmit = (event) => {
    event.preventDefault();
    apply(sides()).then(tool.enter);
  };
  $("#border-again").onclick = () => apply(session.project.border.by, session.project.border.seed + 1);
  $("#border-remove").onclick = () => apply(null);

  const tool = {
    enter: () => viewer.fit(grown(viewer.box, 0.12 * Math.max(width, height))),
    hover(point) {
      const side = edge < 0 && point ? edgeAt(point) : edge;
      tool.cursor = side < 0 ? "default" : ["ew-resize", "ns-resize"][side % 2];
    },
    down: (point) => (edge = edgeAt(point)) >= 0,
    drag([x, y]) {
      inputs[edge].value = Math.max(0, Math.round([-x, -y, x - width, y - height][edge]));
    },
    up() {
      edge = -1;
      if (`${sides()}` !== `${session.project.border?.by ?? [0, 0, 0, 0]}`) apply(sides());
    },
    reset() {
      edge = -1;
      show(session.project);
    },
    draw(context) {
      const [box, unit] = [boxOf(sides()), 1 / viewer.scale];
      const [x, y, across, down] = box;
      viewer.clipped(box, () => {
        context.beginPath();
        context.rect(...box);
        context.rect(...viewer.box);
        context.fillStyle = "#fff3";
        context.fill("evenodd");
      });
      viewer.outline((path) => path.rect(...box), colour("accent"));
      const grips = [[x, y + down / 2], [x + across / 2, y], [x + across, y + down / 2], [x + across / 2, y + down]];
      grips.forEach(([gripX, gripY], side) => {
        const [wide, tall] = side % 2 ? [18 * unit, 1.5 * unit] : [1.5 * unit, 18 * unit];
        viewer.outline((path) => path.rect(gripX - wide, gripY - tall, 2 * wide, 2 * tall), colour("accent"), 5);
      });
    },
  };
  return tool;
}
