// What follows from a protocol and some answers. The server checks the same rules on submitting.

import { meets } from "./conditions.js";
import { same, widgetOf } from "./widgets/registry.js";

export const chosen = (answer) => [answer ?? []].flat();

/** Answers by question. It has no prototype, since a question may be named "constructor". */
export const answersFrom = (...sources) => Object.assign(Object.create(null), ...sources);

export function holds(condition, answers) {
  return Object.entries(condition).some(([name, values]) => values.some((value) => meets(answers[name], value)));
}

export const applies = ({ when }, answers) => Object.keys(when).length === 0 || holds(when, answers);

/** The earlier answer without which this question is not asked, if there is just one. */
export function gateOf(protocol, { when }) {
  const ways = Object.entries(when).flatMap(([name, values]) => values.map((value) => ({ name, value })));
  if (ways.length !== 1) return null;
  return { question: protocol.questions.find(({ name }) => name === ways[0].name), value: ways[0].value };
}

/** The answers that still apply, with `defaults` for the questions that have none. */
export function settled(protocol, given, defaults = {}) {
  const [answers, offered] = [answersFrom(), answersFrom(defaults, given)];
  for (const question of protocol.questions) {
    const answer = offered[question.name];
    if (applies(question, answers) && answer !== undefined) answers[question.name] = answer;
  }
  return answers;
}

/** The questions that apply, and those that an open question most likely leads to. */
export function inView(protocol, answers) {
  const [assumed, questions] = [answersFrom(answers), []];
  for (const question of protocol.questions) {
    const gate = gateOf(protocol, question);
    if (gate && questions.includes(gate.question)) assumed[gate.question.name] ??= gate.value;
    if (applies(question, assumed)) questions.push(question);
  }
  return questions;
}

export const unanswered = (protocol, answers) =>
  protocol.questions.filter((question) => applies(question, answers) && !(question.name in answers));

/** The answers to the questions that all of an assignment's grades answer, and agree on. */
export function unanimous(assignment, protocol) {
  const grades = assignment.grades ?? [];
  const agreed = answersFrom();
  for (const question of protocol.questions) {
    // A sheet that says nothing of lesions does not dispute them, and they must not be lost to Space.
    const isSilent = ({ answers }) => question.classes && applies(question, answersFrom(answers)) && !Object.hasOwn(answers, question.name);
    const given = answersTo(question, grades.filter((grade) => !isSilent(grade)));
    if (given.length === 0 || given.includes(undefined)) continue;
    const answer = widgetOf(question).commonAnswer(question, given, assignment);
    if (answer !== undefined && decideAlike(protocol, question, given)) agreed[question.name] = answer;
  }
  return agreed;
}

/** Answers that are close enough still disagree if a rule's limit lies between them. */
function decideAlike({ targets, urgent_if }, { name }, answers) {
  const rules = [urgent_if, ...targets.flatMap((target) => [target.yes_if, target.unknown_if, target.no_if])];
  const listed = rules.flatMap((rule) => answersFrom(rule)[name] ?? []);
  return listed.every((value) => same(...answers.map((answer) => meets(answer, value))));
}

/** Each grade's answer to the question, which is undefined where it has none. */
export const answersTo = ({ name }, grades) => grades.map(({ answers }) => answersFrom(answers)[name]);

export const inWords = (question, answer) => (answer === undefined ? "" : widgetOf(question).inWords(question, answer));

/** A grade in one line: the answers that differ from a normal photograph's. */
export function summary(protocol, answers) {
  const findings = protocol.questions
    .filter(({ name }) => Object.hasOwn(answers, name) && !same(answers[name], protocol.normal[name]))
    .map((question) => `${question.text}: ${inWords(question, answers[question.name])}`);
  return findings.join(" · ") || "Normal";
}

/** A grade's summary, with its marks and its comment. */
export function fullSummary(protocol, { answers, marks, comment }) {
  const marked = marks.length && `${marks.length} ${marks.length === 1 ? "mark" : "marks"}`;
  return [summary(protocol, answers), marked, comment && `“${comment}”`].filter(Boolean).join(" · ");
}
