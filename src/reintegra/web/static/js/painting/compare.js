// The before-and-after slider.

import { $, toggle } from "../dom.js";
import { clamp } from "../geometry.js";

/** Returns a function that gives the box in which the original shows, or null while the slider is put away. */
export function compare(viewer) {
  const divider = $("#divider");
  let share;

  function place(to) {
    share = clamp(to, 0.01, 0.99);
    divider.style.left = `${100 * share}%`;
    divider.ariaValueNow = Math.round(100 * share);
    viewer.redraw();
  }

  toggle($("#compare"), (shown) => {
    divider.hidden = !shown;
    place(0.5);
  });
  divider.onpointerdown = ({ pointerId }) => divider.setPointerCapture(pointerId);
  divider.onpointermove = ({ pointerId, clientX }) => {
    const { left, width } = viewer.canvas.getBoundingClientRect();
    if (divider.hasPointerCapture(pointerId)) place((clientX - left) / width);
  };
  divider.onkeydown = ({ key }) => place(share + ({ ArrowLeft: -0.02, ArrowRight: 0.02 }[key] ?? 0));

  return () => {
    const [x, y, width, height] = viewer.visible;
    return divider.hidden ? null : [x, y, share * width, height];
  };
}
