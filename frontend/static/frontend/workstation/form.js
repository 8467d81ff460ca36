// The answer panel: what is known of the photograph, the questions, and the buttons below them.

import { showComparison } from "./comparison.js";
import { find, make } from "./dom.js";
import { nameOf } from "./pictures.js";
import { answersTo, holds, unanimous } from "./protocol.js";
import { same, widgetOf } from "./widgets/registry.js";

function titleOf({ eye, field, other_fields: others }) {
  return others?.length ? `${nameOf({ eye })}, ${others.length + 1} fields` : nameOf({ eye, field }) || "Photograph";
}

export class Form {
  #edit;
  #rows = [];
  #fresh = false;
  #urgent = make("span", { className: "badge danger urgent" }, "Urgent finding");

  /** `edit` takes a change to the draft, and makes it if the draft may be changed now. */
  constructor(edit) {
    this.#edit = edit;
    find("#comment").addEventListener("input", ({ target }) => edit((draft) => draft.setComment(target.value)));
  }

  show({ assignment, protocol }) {
    for (const part of ["#facts", "#comparison", "#sheet"]) find(part).hidden = !assignment;
    if (!assignment) return;
    const attributes = Object.entries(assignment.attributes).map(([name, value]) =>
      make("span", { className: "muted" }, `${protocol.attributes[name]} `, make("b", {}, String(value))),
    );
    find("#facts").replaceChildren(make("h2", {}, titleOf(assignment)), ...attributes, this.#urgent);
    const grades = assignment.grades ?? [];
    showComparison(find("#comparison"), protocol, assignment);
    const agreed = unanimous(assignment, protocol);
    const row = (question) => this.#row(question, question.name in agreed ? [] : grades, { assignment, protocol });
    this.#rows = protocol.questions.map(row);
    find("#questions").replaceChildren(...this.#rows.map(({ element }) => element));
    find("#sheet").scrollTop = 0;
    this.#fresh = true;
  }

  update(draft) {
    const { answers, protocol, questions, active } = draft;
    for (const { question, element, control } of this.#rows) {
      element.hidden = !questions.includes(question);
      element.ariaCurrent = question === active;
      control.show(answers[question.name], question === active);
    }
    if (this.#fresh) this.reveal();
    this.#fresh = false;
    this.#urgent.classList.toggle("found", holds(protocol.urgent_if, answers));
    if (find("#comment").value !== draft.comment) find("#comment").value = draft.comment;

    const allNormal = Object.keys(answers).every((name) => same(answers[name], protocol.normal[name]));
    find("#normal span").textContent = allNormal ? "Normal" : "Rest normal";
    find("#normal").hidden = draft.ruling || Object.keys(protocol.normal).length === 0;
  }

  /** Scroll to the active question. A tap on an option never does, or the next tap would miss. */
  reveal() {
    find("#questions [aria-current=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** The `grades` are those that disagree on the question, if any do. */
  #row(question, grades, task) {
    const widget = widgetOf(question);
    const onInput = (input) => this.#edit((draft) => draft.enter(question, input));
    const control = widget.build(question, { disputed: answersTo(question, grades), onInput, ...task });
    const legend = make("legend", {}, question.text, widget.hint && make("small", {}, ` ${widget.hint}`));
    return { question, control, element: make("fieldset", { name: question.name }, legend, control.element) };
  }
}
