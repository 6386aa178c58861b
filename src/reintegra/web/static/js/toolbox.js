// Hands the pointer and the keys to the chosen tool, and moves the picture with whatever the tool leaves.
//
// A tool may have: cursor, enter(), down(point, event), drag(point), up(point), click(point, event), hover(point),
// key(keys), reset() and draw(context). If it has no `down`, or that returns false, dragging moves the picture.

import { $, $$ } from "./dom.js";
import { distance } from "./geometry.js";
import { listenForKeys } from "./keys.js";

const SLIP = 4; // CSS pixels that a click may move
const ARROWS = { ArrowLeft: [-80, 0], ArrowRight: [80, 0], ArrowUp: [0, -80], ArrowDown: [0, 80] };

export class Toolbox extends EventTarget {
  #gesture = null;
  #space = false;

  constructor(viewer, tools) {
    super();
    Object.assign(this, { viewer, tools });
    const { canvas } = viewer;
    for (const button of $$("[data-tool]")) button.onclick = () => this.choose(button.dataset.tool);
    viewer.painters.push((context) => this.tool?.draw?.(context));
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#up(event);
    canvas.onpointercancel = () => this.#reset();
    canvas.onpointerleave = () => this.#hover(null);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    listenForKeys((keys) => this.#key(keys));
    addEventListener("keyup", ({ key }) => key === " " && this.#holdSpace(false));
    addEventListener("blur", () => this.#holdSpace(false));
  }

  choose(name) {
    if (name === this.name) return;
    this.#reset();
    Object.assign(this, { name, tool: this.tools[name] });
    for (const button of $$("[data-tool]")) button.ariaPressed = button.dataset.tool === name;
    for (const part of $$("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(name);
    this.tool.enter?.();
    this.#hover(null);
    this.dispatchEvent(new Event("change"));
  }

  #down(event) {
    if (event.button === 2 || this.#gesture) return;
    const [at, moving] = [[event.clientX, event.clientY], this.#space || event.button === 1];
    const taken = !moving && this.tool.down && this.tool.down(this.viewer.toPicture(event), event) !== false;
    this.#gesture = { pointer: event.pointerId, start: at, last: at, taken, moving };
    this.viewer.canvas.setPointerCapture(event.pointerId);
    this.viewer.redraw();
  }

  #move(event) {
    const [gesture, at] = [this.#gesture, [event.clientX, event.clientY]];
    if (gesture && gesture.pointer !== event.pointerId) return;
    if (gesture?.taken) {
      const events = event.getCoalescedEvents?.() ?? [];
      for (const each of events.length ? events : [event]) this.tool.drag(this.viewer.toPicture(each));
    } else if (gesture && (gesture.moving ||= distance(at, gesture.start) > SLIP)) {
      this.viewer.pan(gesture.last[0] - at[0], gesture.last[1] - at[1]);
      gesture.last = at;
    }
    this.#hover(this.viewer.toPicture(event));
  }

  #up(event) {
    const [gesture, point] = [this.#gesture, this.viewer.toPicture(event)];
    if (gesture?.pointer !== event.pointerId) return;
    this.#gesture = null;
    if (gesture.taken) this.tool.up(point);
    else if (!gesture.moving) this.tool.click?.(point, event);
    this.#hover(point);
  }

  #hover(point) {
    const moving = this.#space || this.#gesture?.moving;
    this.tool.hover?.(moving ? null : point);
    this.viewer.canvas.style.cursor = moving ? (this.#gesture ? "grabbing" : "grab") : (this.tool.cursor ?? "default");
    this.viewer.redraw();
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const pinch = event.ctrlKey && Math.abs(pixels) < 50; // as a touchpad reports it
    this.viewer.zoom(Math.exp(-pixels / (pinch ? 100 : 500)), this.viewer.toPicture(event));
  }

  #key(keys) {
    if (keys === " ") this.#holdSpace(true);
    else if (keys === "Escape") this.#reset();
    else if (keys in ARROWS) this.viewer.pan(...ARROWS[keys]);
    else if (!this.tool.key?.(keys)) return false;
    this.viewer.redraw();
    return true;
  }

  #holdSpace(held) {
    if (held === this.#space) return;
    this.#space = held;
    this.#hover(null);
  }

  #reset() {
    this.#gesture = null;
    this.tool?.reset?.();
    this.viewer.redraw();
  }
}

export function zoomControls(viewer) {
  $("#zoom-in").onclick = () => viewer.zoom(1.5);
  $("#zoom-out").onclick = () => viewer.zoom(1 / 1.5);
  $("#zoom-actual").onclick = () => viewer.zoom(1 / viewer.scale);
  $("#zoom-fit").onclick = () => viewer.fit();
  viewer.addEventListener("move", () => ($("#zoom-actual").textContent = `${Math.round(100 * viewer.scale)}%`));
}
