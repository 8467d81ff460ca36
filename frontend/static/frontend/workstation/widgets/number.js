// The widget of a numeric question: a box that takes the digits typed while the question is active.

import { letterOf } from "../comparison.js";
import { find, make } from "../dom.js";
import { registerWidget } from "./registry.js";

// The server keeps six decimals. Counted in millionths, 0.8 is exactly 0.1 above 0.7.
const SCALE = 1e6;
const EDITING = /^([\d.,-]|Backspace|Delete|Home|End|ArrowLeft|ArrowRight|Shift|Unidentified)$/;

const inWords = ({ unit }, answer) => `${answer} ${unit}`.trim();

/** The number in the text, with a decimal point or comma, or undefined if the question cannot take it. */
function read({ minimum, maximum }, text) {
  if (!/^-?(\d+[.,]?\d{0,6}|[.,]\d{1,6})$/.test(text)) return;
  // Where answers reach the thousands, 1,200 could be either.
  if (Math.max(-minimum, maximum) >= 1000 && /^-?[1-9]\d{0,2},\d{3}$/.test(text)) return;
  const number = Number(text.replace(",", "."));
  if (minimum <= number && number <= maximum) return number;
}

function build(question, { disputed, onInput }) {
  const range = `${question.minimum} to ${inWords(question, question.maximum)}`;
  const box = make("input", { inputMode: "decimal", autocomplete: "off", ariaLabel: question.text });
  const problem = make("p", { className: "problem", role: "alert", hidden: true }, `Type a number from ${range}.`);
  box.dataset.signed = question.minimum < 0;
  const isFaulty = () => box.value.trim() !== "" && read(question, box.value.trim()) === undefined;

  // Each key counts at once, since a tablet's keyboard may still be open when Submit is tapped.
  box.oninput = () => {
    problem.hidden = true;
    onInput(read(question, box.value.trim()));
  };
  box.onblur = () => (problem.hidden = !isFaulty());
  box.onkeydown = (event) => {
    if (EDITING.test(event.key) || event.ctrlKey || event.metaKey || event.altKey || event.key === "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (isFaulty()) return (problem.hidden = false), box.select();
    box.blur();
    // Typing has already made the next question the active one. Any other key does what it always does.
    if (!["Tab", "ArrowDown"].includes(event.key)) document.body.dispatchEvent(new KeyboardEvent("keydown", event));
  };

  const theirs = disputed.map(
    (answer, index) =>
      answer !== undefined && make("button", { onclick: () => onInput(answer) }, letterOf(index), inWords(question, answer)),
  );
  const definition = question.definition && make("p", {}, question.definition);
  return {
    element: make("div", { className: "options number" }, box, make("span", {}, range), theirs, problem, definition),
    show(answer) {
      if (box === document.activeElement || (answer === undefined && isFaulty())) return;
      box.value = answer ?? "";
      problem.hidden = true;
    },
  };
}

// A number's first key moves the focus to its box, where the browser then types it.
document.addEventListener(
  "keydown",
  (event) => {
    const box = find("#questions > [aria-current=true] .number input:enabled");
    if (!box || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, textarea") || find("dialog[open]")) return;
    // The full stop clicks for a tool that is in use, and the minus zooms out unless it can be a sign.
    const starts = `0123456789,${find("#viewer.pointing") ? "" : "."}${box.dataset.signed === "true" ? "-" : ""}`;
    if (event.key?.length !== 1 || !starts.includes(event.key)) return;
    event.stopPropagation();
    box.focus();
    box.select();
  },
  true,
);

registerWidget("number", {
  inWords,
  build,
  commonAnswer({ tolerance }, answers) {
    const sorted = answers.map((answer) => Math.round(answer * SCALE)).sort((a, b) => a - b);
    const middle = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
    return sorted.at(-1) - sorted[0] <= Math.round(tolerance * SCALE) ? Math.round(middle) / SCALE : undefined;
  },
});
