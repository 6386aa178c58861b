// The letters on the photograph: their boxes, their completions, and choosing one with a click.

import { $, colour, isPressed } from "../dom.js";
import { centre, distance, grown, holds, overlap } from "../geometry.js";
import { Tile } from "../tile.js";

const PADDING = 3; // CSS pixels round a letter

export function drawLetters({ viewer, session }, choice, shown) {
  const tints = Object.fromEntries(["added", "broken", "decided"].map((name) => [name, colour(name)]));
  const added = new Map(); // by what is drawn, so that an edit to one letter leaves the others' as they are

  function complete(number, reading, completion) {
    const { box } = choice.letters[number];
    const key = `${session.project.reading.id} ${box} ${reading} ${completion}`;
    if (!added.has(key)) added.set(key, new Tile(null, box, tints.added));
    const tile = added.get(key);
    if (!tile.current) tile.address = choice.address("/added", { reading, completion }, number);
    viewer.need(tile);
    if (tile.image) viewer.image(tile.image, tile.box);
  }

  choice.addEventListener("change", () => viewer.redraw());
  viewer.painters.push(() => {
    if (!shown()) return;
    const [all, boxes] = [isPressed($("#completions")), isPressed($("#boxes"))];
    const drawable = session.project.stale !== "model";
    if (drawable && choice.letter && choice.completion !== null) complete(choice.number, choice.reading, choice.completion);
    choice.letters.forEach((letter, number) => {
      if (number === choice.number || !overlap(letter.box, viewer.visible)) return;
      if (drawable && all && letter.completed) complete(number, letter.text, 0);
      if (boxes && (letter.broken || letter.decided)) frame(viewer, letter, letter.decided ? tints.decided : tints.broken, 1.25);
    });
    if (choice.letter) frame(viewer, choice.letter, "#fff", 2);
  });
}

export function selecting({ viewer }, choice) {
  let under = null;

  function letterAt(point) {
    const near = choice.letters.filter(({ box }) => holds(grown(box, PADDING / viewer.scale), point));
    return near.sort((a, b) => distance(centre(a.box), point) - distance(centre(b.box), point))[0] ?? null;
  }

  const tool = {
    hover(point) {
      under = point && letterAt(point);
      tool.cursor = under ? "pointer" : "default";
    },
    click: (point) => choice.select(letterAt(point) && choice.letters.indexOf(letterAt(point))),
    key(keys) {
      if (keys !== "," && keys !== ".") return false;
      choice.step(keys === "." ? 1 : -1, () => true);
      if (choice.letter) viewer.reveal(choice.letter.box);
      return true;
    },
    reset: () => choice.select(null),
    draw: () => under && under !== choice.letter && frame(viewer, under, "#fff", 1),
  };
  return tool;
}

function frame(viewer, { box }, tint, width) {
  viewer.outline((path) => path.roundRect(...grown(box, PADDING / viewer.scale), 4 / viewer.scale), tint, width);
}
