// The chosen letter's readings, completions and parallels, and the editor's decision on it.

import { ask } from "../api.js";
import { $, element, isolated } from "../dom.js";
import { complain } from "../status.js";
import { percent } from "../words.js";

const RANKED = 5;

export function evidence({ session, viewer }, choice) {
  let studied = null; // the address of what the panel shows, or is waiting for
  const decide = (text) => session.run("manuscript/edit", { box: choice.letter.box, text });
  const lineOf = (number) => session.project.page.lines.find(({ parts }) => parts.includes(number)).label;

  function go(move) {
    move();
    if (choice.letter) viewer.reveal(choice.letter.box);
  }

  async function show() {
    const { letter, reading } = choice;
    const { page, stale } = session.project;
    const usable = letter && stale !== "model";
    const kind = letter && (letter.decided ? "Decided" : letter.broken ? "Broken" : "Whole");
    $("#letter-title").textContent = letter ? `${kind} letter, line ${lineOf(choice.number)}` : "Letters";
    $("#letter").hidden = !usable;
    $("#letter-hint").hidden = $("#turning").hidden = !!letter;
    $("#previous").disabled = $("#next").disabled = !choice.letters.some(({ broken }) => broken);
    if (!usable) return (studied = null);

    $("#accept").replaceChildren("Accept ", isolated(reading));
    $("#accept").disabled = letter.decided && letter.text === reading;
    $("#reopen").hidden = !letter.decided;
    const address = choice.address("", { reading });
    if (address !== studied) {
      studied = address;
      $("#alphabet").dir = page.direction;
      $("#alphabet").replaceChildren(...[...page.alphabet].map(readingButton));
      $("#letter").ariaBusy = true;
      const study = await ask("GET", address).catch(complain);
      if (address !== studied || !study) return;
      showStudy(study);
      $("#letter").ariaBusy = false;
    }
    [...$("#samples").children].forEach((button, index) => (button.ariaPressed = index === (choice.completion ?? -1) + 1));
  }

  function showStudy({ readings, undecided, reading, completions, parallels }) {
    const leading = readings.slice(0, RANKED);
    if (!leading.some(({ letter }) => letter === reading)) leading[RANKED - 1] = readings.find(({ letter }) => letter === reading);
    $("#undecided").hidden = !undecided;
    $("#readings").replaceChildren(...leading.map(readingRow));
    $("#samples-title").replaceChildren(...(completions ? ["As it is, and completed as ", isolated(reading)] : ["As it is"]));
    $("#samples").replaceChildren(
      thumbnail(choice.address("/close-up"), "As it is", () => choice.tryReading(reading, null)),
      ...Array.from({ length: completions }, (_, completion) =>
        thumbnail(choice.address("/close-up", { reading, completion }), `Completion ${completion + 1}`, () =>
          choice.tryReading(reading, completion),
        ),
      ),
    );
    $("#parallels-title").replaceChildren("This scribe's own ", isolated(reading));
    $("#parallels").replaceChildren(
      ...parallels.map((number) =>
        thumbnail(choice.address("/close-up", {}, number), `In line ${lineOf(number)}`, () => go(() => choice.select(number))),
      ),
    );
    if (!parallels.length) $("#parallels").append(element("p", { className: "hint" }, "This page has no whole one to compare."));
  }

  function readingButton(letter) {
    return element("button", { ariaPressed: letter === choice.reading, onclick: () => choice.tryReading(letter) }, letter);
  }

  function readingRow({ letter, probability, shape, language }) {
    const bar = element("div", { className: "bar" });
    const cells = [readingButton(letter), bar, ...[probability, shape, language].map(percent)];
    bar.style.width = `${100 * probability}%`;
    return element("tr", { onclick: () => choice.tryReading(letter) }, ...cells.map((cell) => element("td", {}, cell)));
  }

  choice.addEventListener("change", show);
  $("#previous").onclick = () => go(() => choice.step(-1));
  $("#next").onclick = () => go(() => choice.step(1));
  $("#accept").onclick = () => decide(choice.reading);
  $("#reopen").onclick = () => decide(null);
  $("#dismiss").onclick = () => decide("");
  show();
}

const thumbnail = (src, alt, onclick) => element("button", { title: alt, onclick }, element("img", { src, alt }));
