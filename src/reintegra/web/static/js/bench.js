// What the two kinds of project share: the header, the viewer, the layers and the tools that draw on a mask.

import { $, $$, chooseFile, colour, fileName } from "./dom.js";
import { centre } from "./geometry.js";
import { tooltip } from "./keys.js";
import { IMAGES } from "./opening.js";
import { Session } from "./session.js";
import { TileLayer } from "./layer.js";
import { zoomControls } from "./toolbox.js";
import { brush } from "./tools/brush.js";
import { polygon } from "./tools/polygon.js";
import { Viewer } from "./viewer.js";
import { count } from "./words.js";

export class Bench {
  layers = {};
  #ghosts = new Set(); // shapes that have been drawn, but that the tiles do not show yet

  /** `maskLayer` says which layer is being drawn on. */
  constructor(project, maskLayer) {
    for (const part of $$("[data-kind]")) if (part.dataset.kind !== project.kind) part.remove();
    Object.assign($("#bench"), { hidden: false, className: project.kind });
    Object.assign(this, { maskLayer, session: new Session(project), viewer: new Viewer($("#picture"), project.box) });
    for (const name of ["original", "restored"]) this.layers[name] = new TileLayer(project, name);
    for (const name in project.layers) this.layers[name] = new TileLayer(project, name, colour(name));
    this.session.watch((project, changed) => this.#update(project, changed));
    this.#header(project);
    zoomControls(this.viewer);
    this.#rememberView(`view-${project.id}`);
  }

  /** The brush, the eraser and the polygon. `marked` is given the promise of each shape that is added. */
  maskTools(marked) {
    const draw = async (shape, erase, ghost) => {
      const done = this.session.run("mark", { shape, erase, layer: this.maskLayer() });
      this.#ghosts.add(ghost);
      $("#undo").disabled = false;
      if (!erase) marked?.(done);
      await done;
      await this.viewer.settled();
      this.#ghosts.delete(ghost);
      this.viewer.redraw();
    };
    const tint = () => colour(this.maskLayer());
    this.viewer.painters.push((context) => this.#ghosts.forEach((ghost) => ghost(context)));
    return {
      brush: brush(this.viewer, tint, (shape, ghost) => draw(shape, false, ghost)),
      eraser: brush(this.viewer, () => "#fff", (shape, ghost) => draw(shape, true, ghost)),
      polygon: polygon(this.viewer, tint, (shape, ghost) => draw(shape, false, ghost)),
    };
  }

  importMask(file) {
    const form = new FormData();
    form.set("mask", file);
    form.set("layer", this.maskLayer());
    return this.session.run("mask", form);
  }

  #header({ name, width, height, bits, space }) {
    document.title = `\u2068${name}\u2069 · Reintegra`;
    $("#name").append(fileName(name));
    $("#facts").textContent = `${count(width)} × ${count(height)} px · ${bits}-bit ${space}`;
    for (const action of ["undo", "redo"]) $(`#${action}`).onclick = () => this.session.run(action);
    $("[data-import]").onclick = () => chooseFile(`${IMAGES},.json`, (file) => this.importMask(file));
  }

  #update(project, changed) {
    this.viewer.box = project.box;
    this.layers.original.update([0, 0, project.width, project.height]);
    this.layers.restored.update(project.box, changed);
    for (const [name, { box }] of Object.entries(project.layers)) this.layers[name].update(box, changed);
    for (const action of ["undo", "redo"]) {
      const button = $(`#${action}`);
      button.disabled = !project[action];
      tooltip(button, [button.ariaLabel, project[action]].filter(Boolean).join(": "));
    }
    this.viewer.redraw();
  }

  #rememberView(key) {
    const { viewer } = this;
    const view = JSON.parse(sessionStorage.getItem(key));
    view ? viewer.look(...view) : viewer.fit();
    addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify([centre(viewer.visible), viewer.scale])));
  }
}
