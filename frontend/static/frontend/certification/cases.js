// The workstation as a trainee has it: it counts the cases left, and in practice gives each right answer.

import { call } from "../client.js";
import { letterOf } from "../workstation/comparison.js";
import { find, make } from "../workstation/dom.js";
import { figuresOf } from "../workstation/drawing/figures.js";
import { layersOf } from "../workstation/drawing/layers.js";
import { session, viewer } from "../workstation/main.js";

const root = find("#workstation");
const panel = find("#feedback");
const next = panel.querySelector("button");
const { kind, waiting, course } = panel.dataset;
const shown = new Set();

async function teach({ assignment, protocol, picture }) {
  const drawing = make("section", { className: "answer" });
  let parts;
  try {
    const feedback = await call(new URL("../feedback/", new URL(assignment.picture, location.href)));
    const figures = adjudicatorsShapes(feedback.adjudicator, protocol, picture.crop);
    drawing.append(...figuresOf(figures, protocol, picture.crop));
    parts = explain(feedback, figures.length > 0);
  } catch (error) {
    parts = [make("p", { className: "notice error" }, `Your answer is stored, but not compared. ${error.message}`)];
  }
  find("#strip button")?.click(); // The marks belong to the first photograph.
  viewer.layer.append(drawing);
  panel.hidden = false;
  panel.firstElementChild.replaceChildren(...parts.filter(Boolean));
  await new Promise((resolve) => next.addEventListener("click", resolve, { once: true }));
  panel.hidden = true;
  drawing.remove();
}

function adjudicatorsShapes({ marks, shapes }, protocol, crop) {
  return layersOf(protocol, crop).flatMap((layer) =>
    layer.read({ marks, answers: shapes }).map((shape) => ({ layer, shape, reader: 0 })),
  );
}

function explain({ verdict, all_right, finding, own_finding, lines, adjudicator }, hasShapes) {
  const tone = all_right ? "success" : finding === own_finding ? "warning" : "error";
  const head = ["Question", "You said", "Right answer"].map((text) => make("th", { scope: "col" }, text));
  const rows = lines.map(({ question, own, final, differs }) =>
    make(
      "tr",
      { className: differs ? "differs" : "" },
      make("th", { scope: "row" }, question, differs && make("span", { className: "visually-hidden" }, " (differs)")),
      [own, final].map((answer) => make("td", {}, answer || "—")),
    ),
  );
  const { comment } = adjudicator;
  return [
    make("h2", { className: `notice ${tone}` }, verdict),
    comment && make("div", {}, make("h3", {}, "The adjudicator’s comment"), make("q", {}, comment)),
    make("table", {}, make("thead", {}, make("tr", {}, head)), make("tbody", {}, rows)),
    hasShapes && make("p", { className: "help" }, letterOf(0), " shows what the adjudicator marked."),
  ];
}

function follow() {
  const { state, assignment } = root.dataset;
  if (state === "empty") return location.assign(course);
  if (assignment && !session.amending) shown.add(assignment);
  find(".panel h1").textContent = `${kind}: ${waiting - Math.max(0, shown.size - 1)} left`;
}

find(".panel").append(panel);
new MutationObserver(follow).observe(root, { attributeFilter: ["data-state", "data-assignment"] });
follow();
if (kind === "Practice") {
  session.afterGrade = teach;
  find("button[data-action=amend]").hidden = true;
  document.addEventListener("keydown", ({ key, repeat, target }) => {
    const isFree = !target.closest("a, button, input, dialog[open]");
    if (key === "Enter" && !repeat && !panel.hidden && isFree) next.click();
  });
}
