// The transcription, in logical order. The browser lays it out in the script's own direction.

import { $, element, isolated } from "../dom.js";
import { plural } from "../words.js";

export function transcription({ session, viewer }, choice) {
  let spans = [];

  function show({ page }) {
    const { letters = [], lines = [], direction = "ltr" } = page ?? {};
    spans = letters.map(({ marked, broken, decided, certainty, box }, number) => {
      const onclick = () => {
        choice.select(number);
        viewer.reveal(box);
      };
      const className = `${certainty} ${decided ? "decided" : broken ? "broken" : ""}`;
      const [letter, ...mark] = certainty === "illegible" ? [marked] : marked;
      return element("span", { className, title: certainty, onclick }, letter, element("i", {}, ...mark));
    });
    const row = ({ label, parts }) => {
      const text = element("p", {}, ...parts.map((part) => (typeof part === "number" ? spans[part] : part)));
      return element("li", {}, element("small", {}, isolated(label)), text);
    };
    $("#lines").dir = direction;
    $("#lines").replaceChildren(...lines.map(row));
    const open = letters.filter(({ broken, decided }) => broken && !decided).length;
    const tally = letters.length ? `${plural(letters.length, "letter")}\n${open || "None"} to decide` : "No writing was found.";
    $("#tally").textContent = page ? tally : "";
    point();
  }

  function point() {
    $("#lines [aria-current]")?.removeAttribute("aria-current");
    spans[choice.number]?.setAttribute("aria-current", "true");
    spans[choice.number]?.scrollIntoView({ block: "nearest" });
  }

  session.watch(show);
  choice.addEventListener("change", point);
}
