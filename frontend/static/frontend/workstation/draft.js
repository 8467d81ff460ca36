// The grade being written for one task. Every change is kept until the server has stored it.
//
// It is kept in the tab's own storage, which outlasts a reload and a new sign-in, but leaves
// nothing behind on a shared computer.

import { applies, gateOf, inView, settled, unanimous, unanswered } from "./protocol.js";
import { widgetOf } from "./widgets/registry.js";

const MOST_UNDONE = 200;

export class Draft {
  /** Whether it has been changed since it was opened. */
  touched = false;
  /** Why the last key did nothing, until the next change. */
  remark = "";

  #key;
  #stored;
  #agreed;
  #onChange;
  #past = [];
  #present;
  #undone = [];

  constructor({ assignment, protocol }, onChange) {
    this.protocol = protocol;
    this.ruling = Boolean(assignment.grades?.length);
    this.#key = `retiloop-draft-${assignment.id}`;
    this.#stored = assignment.grade;
    this.#agreed = unanimous(assignment, protocol);
    this.#onChange = onChange;
    const start = JSON.parse(sessionStorage.getItem(this.#key)) ?? assignment.grade ?? { answers: this.#agreed };
    this.answers = settled(protocol, start.answers);
    this.comment = start.comment ?? "";
    this.marks = start.marks ?? [];
    this.seconds = start.seconds ?? 0;
    /** The question that option keys answer. */
    this.active = this.missing[0] ?? protocol.questions[0];
    this.#present = { answers: this.answers, marks: this.marks };
  }

  get questions() {
    return inView(this.protocol, this.answers);
  }

  get missing() {
    return unanswered(this.protocol, this.answers);
  }

  /** Whether an amendment says anything that the stored grade does not. */
  get amends() {
    const contents = ({ answers, comment, marks }) =>
      JSON.stringify([settled(this.protocol, answers), comment.trim(), marks.map(({ x, y }) => [x, y])]);
    return contents(this) !== contents(this.#stored);
  }

  toJSON() {
    const { answers, comment, marks, seconds } = this;
    return { answers, comment, marks, seconds };
  }

  /**
   * An option's key. One that only the next question has also gives the answer that leads there.
   * One that neither has corrects the nearest earlier question that does. A class's key answers
   * nothing, and goes to `onClass({question, value})`.
   */
  press(key, onClass = ({ question }) => this.goTo(question)) {
    const { questions } = this.protocol;
    const next = questions[questions.indexOf(this.active) + 1];
    const follows = next && gateOf(this.protocol, next)?.question === this.active;
    const earlier = this.questions.slice(0, this.questions.indexOf(this.active)).reverse();
    for (const question of [this.active, ...(follows ? [next] : []), ...earlier]) {
      const option = widgetOf(question).optionsOf(question).find((each) => each.key === key);
      if (option) return option.isClass ? onClass({ question, value: option.value }) : this.enter(question, option.value);
    }
    this.refuse(`${key.toUpperCase()} is not an answer to “${this.active.text}”.`);
  }

  /** Take an input from the question's widget, such as the value of the option that was clicked. */
  enter(question, input) {
    this.#answer(question, input);
    const { questions, missing } = this;
    const later = questions.slice(questions.indexOf(question) + 1);
    const next = later.find((each) => missing.includes(each)) ?? missing[0] ?? later[0];
    this.#change({ active: widgetOf(question).advances ? (next ?? question) : question });
  }

  /** Change a question's shapes. It stays the active one, since more may follow. */
  draw(question, shapes) {
    this.#answer(question, shapes);
    this.#change({ active: question });
  }

  /** Take back the last change of the answers or the marks. */
  undo() {
    this.#restore(this.#past, this.#undone);
  }

  redo() {
    this.#restore(this.#undone, this.#past);
  }

  /** Give the normal answer to every open question. A finding already given stays. */
  fillNormal() {
    // What is open in a ruling is what the graders did not agree on.
    if (this.ruling) return this.refuse("Normal does not settle a dispute. Choose each open answer.");
    this.answers = settled(this.protocol, this.answers, this.protocol.normal);
    this.#change({ active: this.missing[0] ?? this.protocol.questions[0] });
  }

  /** Clear the active question's answer, or else the last one before it. */
  clear() {
    const { questions } = this;
    const active = questions.slice(0, questions.indexOf(this.active) + 1).findLast(({ name }) => name in this.answers);
    if (!active) return;
    this.#change({ active, answers: settled(this.protocol, { ...this.answers, [active.name]: undefined }) });
  }

  move(step) {
    const { questions } = this;
    this.goTo(questions[questions.indexOf(this.active) + step] ?? this.active);
  }

  goTo(question) {
    this.active = question;
    this.#onChange();
  }

  setComment(comment) {
    this.#change({ comment });
  }

  setMarks(marks) {
    this.#change({ marks });
  }

  /** Say why what was asked for has not been done. */
  refuse(remark) {
    this.remark = remark;
    this.#onChange();
  }

  addSeconds(seconds) {
    this.seconds += seconds;
    this.#keep();
  }

  discard() {
    sessionStorage.removeItem(this.#key);
  }

  #answer(question, input) {
    if (!applies(question, this.answers)) {
      const gate = gateOf(this.protocol, question);
      this.#answer(gate.question, gate.value);
    }
    const before = this.answers;
    const answer = widgetOf(question).answerAfter(question, before[question.name], input);
    // What all graders agreed on is filled in whenever its question comes to be asked.
    const unasked = this.protocol.questions.filter((each) => !applies(each, before));
    const agreed = Object.fromEntries(unasked.map(({ name }) => [name, this.#agreed[name]]));
    this.answers = settled(this.protocol, { ...before, [question.name]: answer }, agreed);
  }

  #restore(from, to) {
    if (from.length === 0) return;
    to.push(this.#present);
    this.#present = from.pop();
    const { answers } = this.#present;
    const changed = inView(this.protocol, answers).find(({ name }) => answers[name] !== this.answers[name]);
    this.#change({ ...this.#present, active: changed ?? this.active });
  }

  #change(changes) {
    Object.assign(this, changes, { touched: true, remark: "" });
    const { answers, marks } = this;
    if (answers !== this.#present.answers || marks !== this.#present.marks) {
      this.#past = [...this.#past.slice(-MOST_UNDONE), this.#present];
      this.#present = { answers, marks };
      this.#undone = [];
    }
    this.#keep();
    this.#onChange();
  }

  #keep() {
    sessionStorage.setItem(this.#key, JSON.stringify(this));
  }
}
