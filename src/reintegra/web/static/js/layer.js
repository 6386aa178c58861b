// One layer of the picture, as tiles. A tile that is missing is stood in for by a coarser or finer one.

import { clamp, grown, overlap } from "./geometry.js";
import { Tile } from "./tile.js";

const KEPT = 200; // tiles in a layer; each takes a megabyte

export class TileLayer {
  #tiles = new Map(); // the one drawn longest ago comes first

  constructor(project, name, tint) {
    Object.assign(this, { tint, side: project.tile, coarsest: project.coarsest, box: [0, 0, 0, 0] });
    this.address = `/api/projects/${project.id}/tiles/${name}`;
  }

  /** The layer now fills `box`. Tiles over `changed` are shown as they were until they have been fetched again. */
  update(box, changed) {
    this.box = box;
    for (const [key, tile] of this.#tiles) {
      if (!overlap(tile.box, box)) this.#drop(key);
      else if (changed && overlap(tile.box, grown(changed, 256))) tile.wanted += 1; // the server redraws whole cells
    }
  }

  draw(viewer) {
    const level = clamp(Math.floor(0.3 - Math.log2(viewer.scale * devicePixelRatio)), 0, this.coarsest);
    const whole = clamp(Math.ceil(Math.log2(Math.max(this.box[2], this.box[3]) / this.side)), level, this.coarsest);
    for (const tile of this.#covering(viewer.visible, level, true)) {
      viewer.need(tile);
      if (tile.image !== undefined) this.#paint(viewer, tile, tile.box);
      else this.#standIn(viewer, tile, level);
    }
    if (!this.tint) for (const tile of this.#covering(this.box, whole, true)) viewer.need(tile, { soon: false });
    for (const key of this.#tiles.keys()) if (this.#tiles.size > KEPT) this.#drop(key);
  }

  #standIn(viewer, tile, level) {
    for (let coarser = level + 1; coarser <= this.coarsest; coarser++) {
      const [parent] = this.#covering(tile.box, coarser);
      if (parent?.image !== undefined) return this.#paint(viewer, parent, tile.box);
    }
    if (level) for (const child of this.#covering(tile.box, level - 1)) this.#paint(viewer, child, child.box);
  }

  #paint(viewer, { image, box }, within) {
    const part = image && overlap(within, this.box);
    if (!part) return;
    viewer.clipped(part, () => viewer.image(image, box));
  }

  *#covering(box, level, make = false) {
    const [part, span] = [overlap(box, this.box), this.side * 2 ** level];
    if (!part) return;
    for (let row = Math.floor(part[1] / span); row * span < part[1] + part[3]; row++) {
      for (let column = Math.floor(part[0] / span); column * span < part[0] + part[2]; column++) {
        const key = `${level}/${column}/${row}`;
        const known = this.#tiles.get(key);
        const tile = known ?? (make && new Tile(`${this.address}/${key}`, [column * span, row * span, span, span], this.tint));
        if (!tile) continue;
        this.#tiles.delete(key);
        this.#tiles.set(key, tile);
        yield tile;
      }
    }
  }

  #drop(key) {
    this.#tiles.get(key).image?.close();
    this.#tiles.delete(key);
  }
}
