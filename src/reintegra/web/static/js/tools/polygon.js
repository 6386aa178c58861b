// A polygon, corner by corner. Dragging between corners moves the picture.

import { distance } from "../geometry.js";

const NEAR = 6; // CSS pixels

export function polygon(viewer, tint, finished) {
  let [points, pointer] = [[], null];
  const near = (a, b) => distance(a, b) * viewer.scale < NEAR;

  function ghost(corners, colour) {
    return (context) => {
      context.beginPath();
      for (const corner of corners) context.lineTo(...corner);
      Object.assign(context, { fillStyle: colour, globalAlpha: 0.4 });
      context.fill("evenodd");
      context.globalAlpha = 1;
    };
  }

  function close() {
    if (points.length < 3) return;
    finished({ type: "polygon", points }, ghost(points, tint()));
    points = [];
  }

  return {
    cursor: "crosshair",
    click(point) {
      if (points.length && (near(point, points[0]) || near(point, points.at(-1)))) close();
      else points.push(point);
    },
    hover: (point) => (pointer = point),
    reset: () => (points = []),
    key(keys) {
      if (keys === "Enter") close();
      else if (keys === "Backspace") points.pop();
      else return false;
      return true;
    },
    draw(context) {
      const corners = pointer && points.length ? [...points, pointer] : points;
      const radius = 2.5 / viewer.scale;
      ghost(corners, tint())(context);
      viewer.outline((path) => corners.forEach((corner) => path.lineTo(...corner)));
      for (const corner of points) viewer.outline((path) => path.arc(...corner, radius, 0, 2 * Math.PI), "#fff", 3);
    },
  };
}
