// The cards of the form: the questions, the targets, what is urgent or normal, and what one grade is for.

import { make } from "../../workstation/dom.js";
import { action, box, field, following, nameBox, ruleEditor, select, tick, wordsOf } from "./controls.js";
import { addQuestion, addTarget, askedOfNormal, isChoice, isNumber, isShapes, listedIn, titleOf } from "./draft.js";

const TYPES = [
  ["single", "One answer"],
  ["ordinal", "A scale, mildest first"],
  ["multiple", "Several answers"],
  ["number", "A number"],
  ["shapes", "Drawn lesions"],
];
const SHAPES = [
  ["point", "Point"],
  ["box", "Box"],
  ["outline", "Outline"],
];
const UNITS = [
  ["", "Each photograph"],
  ["eye", "Each eye, from all its fields"],
];
const ANY = "One ticked answer, or one limit that is met, is enough.";
const TEXT = { maxLength: 200 };

const card = (place, ...children) => make("section", { className: "card stack", id: `at-${place}` }, ...children);
const fields = (...children) => make("div", { className: "fields" }, ...children);
const heading = (tag, title, ...buttons) =>
  make("div", { className: "between" }, make(tag, {}, title), make("span", { className: "row" }, ...buttons));
const remove = (list, item, what, label = "Remove") =>
  action(label, () => list.splice(list.indexOf(item), 1), { ariaLabel: `Remove ${what}` });

function moveUp(list, item, what) {
  const index = list.indexOf(item);
  const change = () => list.splice(index - 1, 0, ...list.splice(index, 1));
  return action("↑", change, { ariaLabel: `Move ${what} up`, title: "Move up", disabled: index === 0 });
}

/** While `namesAreFixed`, grades refer to the main target by its name. */
export function sections(draft, { namesAreFixed }) {
  const title = box(draft, "title", TEXT);
  following(title, () => (title.placeholder = titleOf(draft)));
  return [
    make("h2", {}, "Questions"),
    ...draft.questions.map((question, index) => questionCard(draft, question, index)),
    action("Add a question", () => addQuestion(draft), { className: "reshapes" }),
    make("h2", {}, "What the answers mean"),
    ...draft.targets.map((target, index) => targetCard(draft, target, index, namesAreFixed)),
    action("Add another target", () => addTarget(draft), { className: "reshapes" }),
    card(
      "urgent_if",
      ruleEditor("Urgent if", draft.urgent, () => draft.questions, {
        empty: "never",
        help: `Managers are told of such a grade at once. ${ANY}`,
      }),
    ),
    normalCard(draft),
    readingCard(draft),
    card("title", field("The protocol’s title", title, "Reports and exports cite it.")),
  ];
}

function questionCard(draft, question, index) {
  const { questions } = draft;
  const what = `question ${index + 1}`;
  const hasForm = TYPES.some(([type]) => type === question.type);
  const setType = (type) => {
    question.type = type;
    while (isChoice(question) && question.options.length < 2) question.options.push({ label: "" });
    if (isShapes(question)) question.classes ??= [{ label: "" }];
  };
  const earlier = () => questions.slice(0, index).filter(isChoice);
  const usually = !isShapes(question);
  const comparing = tick("Graders who differ on it need an adjudicator", question.compared ?? usually, (isOn) => {
    question.compared = isOn === usually ? undefined : isOn;
  });
  return card(
    `questions-${index}`,
    heading("h3", `Question ${index + 1}`, moveUp(questions, question, what), questions[1] && remove(questions, question, what)),
    fields(
      field("Wording", box(question, "text", TEXT)),
      hasForm && field("Answered with", select(TYPES, question.type, setType, { className: "reshapes" })),
      field("Column in sheets", nameBox(question, "name")),
    ),
    isChoice(question) && answers(question.options, { noun: "answer", title: "Answer", fewest: 2, add: "Add an answer" }),
    isShapes(question) && answers(question.classes, { noun: "class", title: "Lesion", fewest: 1, add: "Add a class", drawn: true }),
    isNumber(question) && range(question),
    !hasForm && make("p", { className: "help" }, "Its other settings are kept. Edit the protocol’s text to change them."),
    index > 0 && ruleEditor("Asked after", question.when, earlier, { empty: "any answer", help: "One ticked answer is enough." }),
    hasForm && comparing,
  );
}

/** A choice's options, or the classes that are `drawn`. */
function answers(list, { noun, title, fewest, add, drawn }) {
  const rows = list.map((option, index) => {
    const what = `${noun} ${index + 1}`;
    const about = (part) => ({ ariaLabel: `${part} of ${what}` });
    return make(
      "div",
      { className: "answer" },
      box(option, "label", { ...TEXT, ...about("Label"), placeholder: title }),
      box(option, "definition", { ...about("Definition"), placeholder: "Definition" }),
      drawn && select(SHAPES, option.shape, (shape) => (option.shape = shape), about("Shape")),
      box(option, "key", { ...about("Key"), maxLength: 1, placeholder: "Key", className: "code" }),
      nameBox(option, "value", about("Code")),
      moveUp(list, option, what),
      list[fewest] && remove(list, option, what, "×"),
    );
  });
  const titles = [title, "Definition", drawn && "Drawn as", "Key", "Code in sheets"].map((each) => each && make("span", {}, each));
  const top = make("div", { className: "answer help", ariaHidden: true }, titles);
  return make("div", { className: drawn ? "answers classes" : "answers" }, top, rows, action(add, () => list.push({ label: "" })));
}

function range(question) {
  const number = (key, placeholder = "") => box(question, key, { inputMode: "decimal", placeholder });
  return [
    fields(
      field("Lowest", number("minimum")),
      field("Highest", number("maximum")),
      field("Unit", box(question, "unit", { maxLength: 20 })),
      field("Graders agree within", number("tolerance", "0")),
    ),
    field("How to measure it", box(question, "definition")),
  ];
}

function targetCard(draft, target, index, namesAreFixed) {
  const isMain = target === draft.main;
  const label = box(target, "label", { ...TEXT, placeholder: isMain ? "Such as Glaucoma or DME" : "" });
  // Until there are grades, a main target that is given other words gets a name to match.
  if (isMain && !namesAreFixed) label.addEventListener("input", () => (target.name = ""));
  const rule = (title, key, empty, help) => ruleEditor(title, target[key], () => draft.questions, { empty, help });
  const present = rule("Present if", "yes_if", "(choose the answers)", ANY);
  present.open = target.yes_if.size === 0;
  return card(
    `targets-${index}`,
    heading("h3", isMain ? "Main target" : `Target ${index + 1}`, !isMain && remove(draft.targets, target, `target ${index + 1}`)),
    isMain && make("p", { className: "help" }, "What the study is about. Models learn it, and every page and report names it."),
    fields(
      field("Name", label),
      isMain && field("Adjective (optional)", box(draft, "adjective", { maxLength: 40, placeholder: "Such as myopic" })),
      field("Column in exports", nameBox(target, "name", { readOnly: isMain && namesAreFixed })),
    ),
    present,
    rule("Otherwise unknown if", "unknown_if", "unanswered", "Such a photograph never counts as healthy."),
    target.no_if.size > 0 && rule("Otherwise absent if", "no_if", "answered", ANY),
  );
}

function readingCard(draft) {
  const unit = select(UNITS, draft.grade_by ?? "", (value) => (draft.grade_by = value));
  const help = "An eye’s fields are shown together and share one grade, which halves the readings of a two-field study.";
  return card(
    "grade_by",
    make("h3", {}, "Eyes and visits"),
    field("One grade for", unit, help),
    tick("Show the eye’s pictures from earlier visits, without their grades", draft.earlier_visits, (isOn) => {
      draft.earlier_visits = isOn || undefined;
    }),
  );
}

function normalCard(draft) {
  const choose = (question) => {
    const choices = [["", "Not set"], ...question.options.map((option, index) => [String(index), wordsOf(option)])];
    const chosen = String(question.options.indexOf(listedIn(draft.normal, question)[0]));
    const onChoice = (index) => draft.normal.set(question, index ? [question.options[index]] : []);
    return field(wordsOf(question), select(choices, chosen, onChoice, { className: "reshapes" }));
  };
  const list = fields();
  following(list, () => {
    if (!list.contains(document.activeElement)) list.replaceChildren(...askedOfNormal(draft).filter(isChoice).map(choose));
  });
  const help = "The space bar gives these answers. Numbers are always typed.";
  return card("normal", make("h3", {}, "A healthy eye"), make("p", { className: "help" }, help), list);
}
