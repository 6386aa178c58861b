// The brush and the eraser. Their width is in the picture's pixels, and they share it.

import { $ } from "../dom.js";
import { distance } from "../geometry.js";

export function brush(viewer, tint, finished) {
  const slider = $("#width");
  const width = () => Math.round(2 ** slider.valueAsNumber);
  let [stroke, pointer] = [null, null];
  slider.value = Math.log2(22 / viewer.scale);
  slider.oninput = () => (slider.ariaValueText = $("#width-shown").value = `${width()} px`);
  slider.oninput();

  function ghost({ points, width }, colour) {
    return (context) => {
      Object.assign(context, { strokeStyle: colour, globalAlpha: 0.45, lineWidth: width, lineCap: "round", lineJoin: "round" });
      context.beginPath();
      context.moveTo(points[0][0] + 0.01, points[0][1]); // so that a single dab shows
      for (const point of points) context.lineTo(...point);
      context.stroke();
      context.globalAlpha = 1;
    };
  }

  return {
    cursor: "crosshair",
    down(point) {
      stroke = { type: "stroke", points: [point], width: width() };
    },
    drag(point) {
      if (distance(point, stroke.points.at(-1)) * viewer.scale > 1) stroke.points.push(point);
    },
    up() {
      finished(stroke, ghost(stroke, tint()));
      stroke = null;
    },
    hover: (point) => (pointer = point),
    reset: () => (stroke = null),
    key(keys) {
      if (keys !== "[" && keys !== "]") return false;
      slider.valueAsNumber += keys === "[" ? -0.25 : 0.25;
      slider.oninput();
      return true;
    },
    draw(context) {
      if (stroke) ghost(stroke, tint())(context);
      if (pointer) viewer.outline((path) => path.arc(...pointer, width() / 2, 0, 2 * Math.PI), "#fff", 1);
    },
  };
}
