// Dragging a box round a letter that was missed.

import { between } from "../geometry.js";

const SMALLEST = 4; // CSS pixels; less is a slip

export function boxing(viewer, finished) {
  let corners = null;
  return {
    cursor: "crosshair",
    down: (point) => (corners = [point, point]),
    drag: (point) => (corners[1] = point),
    up() {
      const box = between(...corners);
      corners = null;
      if (Math.min(box[2], box[3]) * viewer.scale >= SMALLEST) finished(box.map(Math.round));
    },
    reset: () => (corners = null),
    draw: () => corners && viewer.outline((path) => path.rect(...between(...corners))),
  };
}
