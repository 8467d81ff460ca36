// Each type of question is answered with a widget, which its script registers here. The page loads
// the scripts that the types in annotation/protocols/question_types/ name, before main.js.

/** Whether two answers are equal. A protocol may write a list of one as that one alone. */
export const same = (...answers) => new Set(answers.map((answer) => JSON.stringify([answer].flat()))).size === 1;

const DEFAULTS = {
  /** Shown after the question's text. */
  hint: "",
  /** Whether one input completes the answer, so that the next question becomes the active one. */
  advances: true,
  /** What keys stand for, as {key, label, value, definition}. One that `isClass` is drawn with. */
  optionsOf: ({ options }) => options,
  /** The answer after an input, which is an option's value if its key was pressed. Undefined is none. */
  answerAfter: (question, answer, input) => input,
  /** What graders' answers amount to, or undefined if they disagree, as the type's `common_answer` says. */
  commonAnswer: (question, answers, assignment) => (same(...answers) ? answers[0] : undefined),
};

const widgets = new Map();

/**
 * A widget may replace any of the defaults, and must have two functions:
 * - `inWords(question, answer)` returns the answer as text.
 * - `build(question, {disputed, onInput, assignment, protocol})` returns `{element, show(answer, isActive)}`.
 *   For an adjudicator, `disputed` holds each grader's answer if they disagree.
 */
export function registerWidget(type, widget) {
  widgets.set(type, { ...DEFAULTS, ...widget });
}

export const widgetOf = ({ type }) => widgets.get(type);
