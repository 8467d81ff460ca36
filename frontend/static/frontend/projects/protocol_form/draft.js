// A protocol while it is being edited.
//
// Rules hold questions and options themselves, and not their names, so that these can be renamed,
// moved and removed. A rule is a Map from a question to its options, or to its limits if it is a
// number. Keys that the form has no control for, such as aliases, are carried along.

const CHOICES = ["single", "ordinal", "multiple"];
const NUMBER_KEYS = ["minimum", "maximum", "unit", "tolerance", "definition"];
const SHAPES_KEYS = ["classes", "min_overlap", "point_size", "min_agreement", "keep"];
const TARGET_RULES = ["yes_if", "unknown_if", "no_if"];
const LONGEST_NAME = 36;
/** Under these codes, a sheet's Y and N, or 1 and 0, are understood too. */
const YES_OR_NO = new Map([["absent", "no"], ["present", "yes"]]);

export const isChoice = ({ type }) => CHOICES.includes(type);
export const isNumber = ({ type }) => type === "number";
export const isShapes = ({ type }) => type === "shapes";

export const titleOf = ({ title, main }) => title || main.label || "Protocol";

const BLANK = {
  questions: [
    {
      name: "gradable",
      text: "Image quality",
      type: "single",
      options: [
        { value: "yes", label: "Gradable", key: "y" },
        { value: "no", label: "Ungradable", key: "u" },
      ],
    },
  ],
  targets: [{ label: "", unknown_if: { gradable: ["no"] } }],
  normal: { gradable: "yes" },
};

export function readDraft(written) {
  const { questions: given, targets, main_target, urgent_if, normal = {}, ...rest } = structuredClone(written ?? BLANK);
  const questions = given.map((question) => ({ options: [], ...question }));
  const rule = (condition = {}) =>
    new Map(
      Object.entries(condition).map(([name, listed]) => {
        const question = questions.find((each) => each.name === name);
        const chosen = [listed].flat().map((text) => question.options.find(({ value }) => value === text) ?? text);
        return [question, chosen];
      }),
    );
  for (const question of questions) question.when = rule(question.when);
  for (const target of targets) for (const key of TARGET_RULES) target[key] = rule(target[key]);
  const named = (name) => targets.find((target) => target.name === name);
  const draft = { ...rest, questions, targets, main: named(main_target), urgent: rule(urgent_if), normal: rule(normal) };
  draft.retake = rule(rest.screening?.retake_if);
  draft.referrals = rest.screening?.referrals?.map((each) => ({ ...each, targets: each.targets.map(named) }));
  if (!written) addQuestion(draft);
  return draft;
}

/** It is asked of gradable photographs: after any opening answer that leaves the main target open. */
export function addQuestion(draft) {
  const question = { text: "", type: "single", options: [{ label: "Absent" }, { label: "Present" }], when: new Map() };
  const [first] = draft.questions;
  const closing = draft.main.unknown_if.get(first) ?? [];
  if (closing.length) question.when.set(first, first.options.filter((option) => !closing.includes(option)));
  if (draft.normal.size) draft.normal.set(question, question.options.slice(0, 1));
  draft.questions.push(question);
}

export function addTarget(draft) {
  const unknown = [...draft.main.unknown_if].map(([question, listed]) => [question, [...listed]]);
  draft.targets.push({ label: "", yes_if: new Map(), unknown_if: new Map(unknown), no_if: new Map() });
}

/** What a rule lists for a question, less whatever was removed or belongs to an earlier type. */
export function listedIn(rule, question) {
  const listed = rule.get(question) ?? [];
  if (isChoice(question)) return listed.filter((each) => question.options.includes(each));
  return isShapes(question) ? [] : listed.filter((each) => typeof each === "string");
}

/** The name of each question, target and option. One that was not typed is made from its words. */
export function namesOf(draft, reserved) {
  const names = new Map();
  const give = (items, key, taken, fallback, mayStart) => {
    for (const item of items) taken.add(item[key]);
    for (const item of items) {
      const words = (item.text ?? item.label ?? titleOf(item)).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
      const made = (words.slice(0, LONGEST_NAME).match(/[a-z0-9]+/g) ?? []).join("_");
      let stem = mayStart.test(made) ? made : fallback;
      if (key === "value") stem = YES_OR_NO.get(stem) ?? stem;
      else if ("text" in item && taken.has(stem)) stem = `${stem.slice(0, LONGEST_NAME - 6).replace(/_$/, "")}_grade`;
      let name = item[key] || stem;
      for (let number = 2; !item[key] && taken.has(name); number++) name = `${stem}_${number}`;
      taken.add(name);
      names.set(item, name);
    }
  };
  const taken = new Set([...reserved, ...draft.questions.map(({ name }) => name)]);
  give(draft.targets, "name", taken, "target", /^[a-z]/);
  give(draft.questions, "name", taken, "question", /^[a-z]/);
  for (const { options, classes = [] } of draft.questions) {
    give(options, "value", new Set(), "answer", /./);
    give(classes, "value", new Set(), "lesion", /./);
  }
  give([draft], "name", new Set(), "protocol", /^[a-z]/);
  return names;
}

/** The draft as a protocol file has it. */
export function writeDraft(draft, names) {
  const { questions, targets, main, urgent, normal, retake, referrals, name, title, screening, ...rest } = draft;
  const condition = (rule, among = questions) =>
    Object.fromEntries(
      among
        .map((question) => [names.get(question), listedIn(rule, question).map((each) => names.get(each) ?? each)])
        .filter(([, listed]) => listed.length),
    );
  const writeQuestion = (question, index) => {
    const { name, text, type, options, when, multiple, ordinal, ...others } = question;
    const written = { name: names.get(question), text, type, when: condition(when, questions.slice(0, index)), ...others };
    const coded = (items) => items.map((item) => filled({ ...item, value: names.get(item) }));
    if (isChoice(question) || isShapes(question)) for (const key of NUMBER_KEYS) delete written[key];
    if (isChoice(question) || isNumber(question)) for (const key of SHAPES_KEYS) delete written[key];
    if (isShapes(question)) written.classes = coded(question.classes);
    if (isChoice(question)) {
      if (type === "multiple" && multiple) written.ordinal = ordinal;
      written.options = coded(options);
    }
    return filled(written);
  };
  const writeTarget = (target) => {
    const rules = Object.fromEntries(TARGET_RULES.map((key) => [key, condition(target[key])]));
    return filled({ name: names.get(target), label: target.label, ...rules });
  };
  const kept = referrals
    ?.map((each) => ({ ...each, targets: each.targets.map((target) => names.get(target)).filter(Boolean) }))
    .filter((each) => each.targets.length);
  return filled({
    name: names.get(draft),
    title: titleOf(draft),
    questions: questions.map(writeQuestion),
    targets: targets.map(writeTarget),
    main_target: names.get(main),
    urgent_if: condition(urgent),
    normal: normalAnswers(draft, names),
    ...rest,
    screening: filled({ ...screening, referrals: kept, retake_if: condition(retake) }),
  });
}

/** The questions that a healthy eye's answers lead to, and that `Space` can answer. */
export function askedOfNormal({ questions, normal }) {
  const asked = [];
  for (const [index, question] of questions.entries()) {
    const ways = questions.slice(0, index).flatMap((earlier) => listedIn(question.when, earlier));
    const given = asked.flatMap((earlier) => listedIn(normal, earlier));
    if (!isNumber(question) && (!ways.length || ways.some((option) => given.includes(option)))) asked.push(question);
  }
  return asked;
}

function normalAnswers(draft, names) {
  const answers = askedOfNormal(draft).flatMap((question) => {
    if (isShapes(question)) return [];
    if (!isChoice(question)) return draft.normal.has(question) ? [[names.get(question), draft.normal.get(question)]] : [];
    const values = listedIn(draft.normal, question).map((option) => names.get(option));
    return values.length ? [[names.get(question), question.type === "multiple" ? values : values[0]]] : [];
  });
  const undrawn = answers.length ? askedOfNormal(draft).filter(isShapes).map((question) => [names.get(question), []]) : [];
  return Object.fromEntries([...answers, ...undrawn]);
}

/** Without the keys that were left empty. */
function filled(fields) {
  const isEmpty = (value) => value === undefined || value === "" || (value.constructor === Object && !Object.keys(value).length);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}
