// Which letter is being studied, as which reading, and in which completion. It fires "change".

import { overlap } from "../geometry.js";

export class Choice extends EventTarget {
  number = null;
  letter = null;

  constructor(session) {
    super();
    this.session = session;
    session.watch(() => this.selectAt(this.letter?.box)); // an edit may renumber the letters
  }

  get letters() {
    return this.session.project.page?.letters ?? [];
  }

  /** The address of some evidence for a letter. The revision keeps the browser from showing an earlier letter's. */
  address(what, query = {}, number = this.number) {
    const { address, project } = this.session;
    return `${address}/manuscript/letters/${number}${what}?${new URLSearchParams({ ...query, at: project.revision })}`;
  }

  select(number) {
    Object.assign(this, { number, letter: this.letters[number] ?? null });
    this.tryReading(this.letter?.text);
  }

  /** Select the letter that most nearly fills a box, if there is one. */
  selectAt(box) {
    const area = (each) => (each ? each[2] * each[3] : 0);
    const fits = this.letters.map((letter) => (box ? area(overlap(box, letter.box)) / Math.max(area(box), area(letter.box)) : 0));
    const best = Math.max(0.4, ...fits);
    this.select(fits.includes(best) ? fits.indexOf(best) : null);
  }

  /** Go on to the next letter that is `wanted`, or back with -1. */
  step(by, wanted = ({ broken }) => broken) {
    const { length } = this.letters;
    const start = this.number ?? (by > 0 ? -1 : length);
    const order = this.letters.map((_, index) => (start + by * (index + 1) + length) % length);
    this.select(order.find((number) => wanted(this.letters[number])) ?? this.number);
  }

  /** A completion of null shows the letter as it is. */
  tryReading(reading, completion = this.letter?.broken ? 0 : null) {
    Object.assign(this, { reading, completion });
    this.dispatchEvent(new Event("change"));
  }
}
