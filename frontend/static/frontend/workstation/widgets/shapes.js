// The widget of a question that is answered by drawing: a button for each class, which overlay.js works.

import { letterOf } from "../comparison.js";
import { keycap, make } from "../dom.js";
import { colourOfClass } from "../drawing/layers.js";
import { chosen } from "../protocol.js";
import { registerWidget } from "./registry.js";

const NONE = { key: "0", label: "None", value: [] };

const countOf = (shapes, value) => chosen(shapes).filter((shape) => shape.class === value).length;

function inWords({ classes }, shapes) {
  const drawn = classes.filter(({ value }) => countOf(shapes, value));
  return drawn.map(({ label, value }) => `${label} × ${countOf(shapes, value)}`).join(", ") || NONE.label;
}

/** For the adjudicator: buttons that each answer with a whole set of the graders' shapes. */
function choices(question, { shapes, grades }, onInput) {
  const compared = shapes?.[question.name];
  if (!compared?.all?.length) return null;
  const choice = (answer, key, ...words) =>
    make("button", { onclick: () => onInput(answer) }, key && keycap(key), make("span", {}, words), make("small", {}, `${answer.length}`));
  const theirs = grades.map(({ answers }, index) => {
    const answer = Object.hasOwn(answers, question.name) && answers[question.name];
    return answer && choice(answer, "", letterOf(index), " only");
  });
  const buttons = [choice(compared.all, "Shift A", "Keep all"), choice(compared.shared, "Shift S", "Keep shared"), ...theirs];
  const help = make("p", {}, "The graders’ shapes are dashed. Click one to keep it, or a solid one to change it.");
  return make("div", { className: "options" }, buttons, help);
}

function build(question, { onInput, assignment = {}, protocol = { questions: [question] } }) {
  const counts = question.classes.map(() => make("small"));
  const buttons = question.classes.map((kind, index) => {
    const swatch = make("span", { className: `swatch ${kind.shape} ${colourOfClass(protocol, kind)}` });
    const properties = { name: question.name, value: kind.value, title: kind.definition };
    const button = make("button", properties, keycap(kind.key), swatch, make("span", {}, kind.label), counts[index]);
    button.dataset.action = "takeUp";
    return button;
  });
  const none = make("button", { value: "none", onclick: () => onInput([]) }, keycap(NONE.key), make("span", {}, NONE.label));
  const action = (name, label) => {
    const button = make("button", {}, label);
    button.dataset.action = name;
    return button;
  };
  const editing = [action("undo", "Undo"), action("redo", "Redo"), action("drop", "Drop"), action("hide", "Hide")];
  return {
    element: make(
      "div",
      { className: "drawn" },
      make("div", { className: "options" }, buttons, none),
      choices(question, assignment, onInput),
      make("div", { className: "editing" }, editing),
    ),
    show(answer) {
      none.ariaPressed = answer?.length === 0;
      for (const [index, { value }] of question.classes.entries()) counts[index].textContent = countOf(answer, value) || "";
    },
  };
}

registerWidget("shapes", {
  hint: "choose a class, then draw",
  inWords,
  build,
  optionsOf: ({ classes }) => [...classes.map((kind) => ({ ...kind, isClass: true })), NONE],
  /** The server has matched the graders' shapes. */
  commonAnswer: ({ name }, answers, { shapes }) => shapes[name].consensus ?? undefined,
});
