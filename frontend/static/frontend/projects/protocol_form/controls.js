// The form's controls. Each changes the draft as it is used, and main.js hears of that by its event.

import { make } from "../../workstation/dom.js";
import { isChoice, isNumber, listedIn } from "./draft.js";

const RELATIONS = ["at least", "above", "at most", "below"];

export const wordsOf = ({ text, label }) => text || label || "(no words yet)";

/** A control whose words or placeholder follow from the rest of the draft. `refresh` is given the names. */
export function following(element, refresh) {
  element.classList.add("follows");
  return Object.assign(element, { refresh });
}

export function box(item, key, properties = {}) {
  const oninput = ({ target }) => (item[key] = target.value.trim());
  return make("input", { value: item[key] ?? "", autocomplete: "off", oninput, ...properties });
}

/** While it is empty, it shows the name that is made in its place. */
export function nameBox(item, key, properties = {}) {
  const input = box(item, key, { maxLength: 40, spellcheck: false, className: "code", ...properties });
  return following(input, (names) => Object.assign(input, { placeholder: names.get(item), value: input === document.activeElement ? input.value : (item[key] ?? "") }));
}

export const field = (label, control, help) =>
  make("label", { className: "field" }, make("b", {}, label), control, help && make("span", { className: "help" }, help));

export function select(choices, value, onChoice, properties = {}) {
  const options = choices.map(([each, label]) => new Option(label, each, false, each === value));
  return make("select", { oninput: ({ target }) => onChoice(target.value), ...properties }, options);
}

export function tick(label, checked, onTick) {
  const input = make("input", { type: "checkbox", checked, oninput: () => onTick(input.checked) });
  return make("label", { className: "tick" }, input, label);
}

/** A button that changes which controls there are, so that the form is drawn again. */
export function action(label, change, properties = {}) {
  return make("button", { type: "button", className: "small reshapes", onclick: change, ...properties }, label);
}

/** A rule in words, which opens to show each answer that it could list. */
export function ruleEditor(title, rule, questions, { empty, help }) {
  const words = make("span");
  const body = make("div", { className: "stack" });
  const details = make("details", { className: "rule" }, make("summary", {}, make("b", {}, title), " ", words), body);
  const draw = () => {
    const rows = questions().map((question) => ruleRow(rule, question));
    body.replaceChildren(make("p", { className: "help" }, help), ...rows.filter(Boolean));
  };
  details.ontoggle = () => details.open && draw();
  return following(details, () => {
    const parts = questions().flatMap((question) => {
      const listed = listedIn(rule, question).map((each) => (typeof each === "string" ? each : wordsOf(each)));
      return listed.length ? `${wordsOf(question)}: ${listed.join(" or ")}` : [];
    });
    words.textContent = parts.join("; or ") || empty;
    if (details.open && !body.contains(document.activeElement)) draw();
  });
}

function ruleRow(rule, question) {
  const row = (controls) => make("fieldset", { className: "row" }, make("legend", {}, wordsOf(question)), controls);
  if (isNumber(question)) return row(limits(rule, question));
  if (!isChoice(question)) return null;
  const toggle = (option) => (isOn) =>
    rule.set(question, question.options.filter((each) => (each === option ? isOn : listedIn(rule, question).includes(each))));
  return row(question.options.map((each) => tick(wordsOf(each), listedIn(rule, question).includes(each), toggle(each))));
}

/** Those that the rule has, and room for one more if a number can be abnormal both ways. */
function limits(rule, question) {
  const given = listedIn(rule, question).map((text) => text.match(/^(?<relation>.+) (?<limit>\S+)$/).groups);
  const rows = given.length < 2 ? [...given, { relation: given.length ? "at most" : "at least", limit: "" }] : given;
  const store = () => {
    const typed = rows.map(({ relation, limit }) => [relation, limit.replace(",", ".").replace(/\s/g, "")]);
    rule.set(question, typed.filter(([, limit]) => limit).map((parts) => parts.join(" ")));
  };
  return rows.map((each, index) => {
    const choices = RELATIONS.map((relation) => [relation, relation]);
    const relation = select(choices, each.relation, (value) => (each.relation = value), { ariaLabel: "Relation" });
    const limit = box(each, "limit", { inputMode: "decimal", ariaLabel: `Limit of ${wordsOf(question)}` });
    return make("span", { className: "limit", oninput: store }, index > 0 && "or", relation, limit, question.unit);
  });
}
