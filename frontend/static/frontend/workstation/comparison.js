// For the adjudicator: the grades side by side, known only by their letters.

import { make } from "./dom.js";
import { inWords, unanimous } from "./protocol.js";

const COLOURS = 3;

export const colourOf = (index) => `reader-${index % COLOURS}`;

export const letterOf = (index) =>
  make("b", { className: `letter ${colourOf(index)}` }, String.fromCharCode(65 + index));

export function showComparison(element, protocol, assignment) {
  const grades = assignment.grades ?? [];
  element.hidden = grades.length === 0;
  const agreed = unanimous(assignment, protocol);
  const rows = protocol.questions
    .filter(({ name }) => grades.some(({ answers }) => Object.hasOwn(answers, name)))
    .map((question) => {
      const differs = !(question.name in agreed);
      const note = differs && make("span", { className: "visually-hidden" }, " (differs)");
      const cells = grades.map(({ answers }) => make("td", {}, inWords(question, answers[question.name]) || "—"));
      return make("tr", { className: differs ? "differs" : "" }, make("th", { scope: "row" }, question.text, note), cells);
    });
  const letters = grades.map((_, index) => make("th", { scope: "col" }, letterOf(index)));
  const head = make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "Grades"), letters));
  const comments = grades.flatMap(({ comment }, index) =>
    comment ? make("p", {}, letterOf(index), make("q", { tabIndex: 0 }, comment)) : [],
  );
  // Comments come first: the options below repeat what the table says, but nothing repeats them.
  element.replaceChildren(...comments, make("table", {}, head, make("tbody", {}, rows)));
  element.scrollTop = 0;
}
