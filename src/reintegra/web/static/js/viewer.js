// The canvas: where the picture lies on it, drawing it, and fetching what is in view.

import { centre, clamp, grown, overlap } from "./geometry.js";

const AT_ONCE = 4; // fetches; a browser opens six connections, and commands need theirs
const GREATEST_SCALE = 32;
const MARGIN = 28; // CSS pixels round a fitted picture

export class Viewer extends EventTarget {
  origin = [0, 0]; // the picture's point at the canvas's corner
  scale = 1; // CSS pixels to one of the picture's
  painters = []; // called in order for each frame, with the picture's coordinates in force
  #needed = [];
  #fetching = 0;
  #frame = null;
  #waiting = [];

  constructor(canvas, box) {
    super();
    Object.assign(this, { canvas, box, context: canvas.getContext("2d") });
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get visible() {
    return [...this.origin, ...this.size.map((extent) => extent / this.scale)];
  }

  toPicture({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [this.origin[0] + (clientX - left) / this.scale, this.origin[1] + (clientY - top) / this.scale];
  }

  /** Put a point of the picture in the middle. The picture can never be lost off the edge. */
  look([x, y], scale = this.scale) {
    const [left, top, width, height] = this.box;
    const middle = [clamp(x, left, left + width), clamp(y, top, top + height)];
    this.scale = scale;
    this.origin = middle.map((each, axis) => each - this.size[axis] / 2 / scale);
    this.dispatchEvent(new Event("move"));
    this.redraw();
  }

  fit(box = this.box) {
    this.look(centre(box), this.#fitting(box));
  }

  pan(x, y) {
    const middle = centre(this.visible);
    this.look([middle[0] + x / this.scale, middle[1] + y / this.scale]);
  }

  zoom(factor, about = centre(this.visible)) {
    const scale = clamp(this.scale * factor, Math.min(0.25, this.#fitting(this.box) / 4), GREATEST_SCALE);
    this.look(centre(this.visible).map((each, axis) => about[axis] + ((each - about[axis]) * this.scale) / scale), scale);
  }

  reveal(box) {
    const seen = overlap(box, grown(this.visible, -MARGIN / this.scale));
    if (!seen || seen[2] < box[2] - 0.5 || seen[3] < box[3] - 0.5) this.look(centre(box));
  }

  redraw() {
    this.canvas.ariaBusy = true;
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }

  /** Resolves once everything in view is up to date. */
  settled() {
    this.redraw();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  need(tile, { soon = true } = {}) {
    if (!tile.current) this.#needed.push({ tile, soon });
  }

  image(image, box) {
    this.context.imageSmoothingEnabled = (this.scale * box[2]) / image.width < 4; // close up, pixels are shown as they are
    this.context.drawImage(image, ...this.#snapped(box));
  }

  clipped(box, draw) {
    this.context.save();
    this.context.beginPath();
    this.context.rect(...this.#snapped(box));
    this.context.clip();
    draw();
    this.context.restore();
  }

  /** A line that shows on any ground, at the same width whatever the zoom. */
  outline(trace, colour = "#fff", width = 1.5) {
    const { context } = this;
    context.beginPath();
    trace(context);
    for (const [style, pixels] of [["#0009", width + 1.5], [colour, width]]) {
      Object.assign(context, { strokeStyle: style, lineWidth: pixels / this.scale, lineJoin: "round" });
      context.stroke();
    }
  }

  #fitting([, , width, height]) {
    const [across, down] = this.size.map((extent) => Math.max(extent - 2 * MARGIN, 1));
    return Math.min(across / width, down / height, 8);
  }

  /** On whole pixels of the screen, so that no seam shows between tiles. */
  #snapped([x, y, width, height]) {
    const unit = this.scale * devicePixelRatio;
    const snap = (value, axis) => Math.round((value - this.origin[axis]) * unit) / unit + this.origin[axis];
    return [snap(x, 0), snap(y, 1), snap(x + width, 0) - snap(x, 0), snap(y + height, 1) - snap(y, 1)];
  }

  #draw() {
    const { canvas, context } = this;
    const [width, height] = this.size.map((extent) => Math.round(extent * devicePixelRatio));
    const unit = this.scale * devicePixelRatio;
    cancelAnimationFrame(this.#frame);
    [this.#frame, this.#needed] = [null, []];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(unit, 0, 0, unit, -this.origin[0] * unit, -this.origin[1] * unit);
    context.clearRect(...grown(this.visible, 1 / this.scale));
    for (const paint of this.painters) {
      context.save();
      paint(context);
      context.restore();
    }
    const urgent = this.#needed.filter(({ soon }) => soon);
    for (const { tile } of urgent.length ? urgent : this.#needed) if (!tile.loading && this.#fetching < AT_ONCE) this.#fetch(tile);
    canvas.ariaBusy = urgent.length > 0;
    if (!urgent.length) for (const resolve of this.#waiting.splice(0)) resolve();
  }

  async #fetch(tile) {
    this.#fetching += 1;
    await tile.load();
    this.#fetching -= 1;
    this.#frame ??= requestAnimationFrame(() => this.#draw());
  }
}
