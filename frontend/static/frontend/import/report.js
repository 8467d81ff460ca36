// Progress, faults, notes and the paged list of results.

const PAGE = 25;
const BADGES = {
  ready: ["Ready", "good"],
  added: ["Added", "good"],
  near_copy: ["Added copy", "warning"],
  set_aside: ["Set aside", "warning"],
  updated: ["Updated", "good"],
  unchanged: ["Already there"],
  copy: ["Copy", "warning"],
  conflict: ["Conflict", "warning"],
  kept: ["Not changed", "warning"],
  no_photograph: ["No photograph"],
  no_answers: ["No answers"],
  failed: ["Failed", "danger"],
};

// Messages name the command's flags. These are the page's words for them.
const CONTROLS = {
  "--column": "under Columns",
  "--value": "under Values",
  "--sheet": "under Sheet",
  "--camera": "under Camera",
  "--cohort": "under Cohort",
  "--name": "under Model’s name",
  "--threshold": "under Its maker’s threshold",
};

const byId = (id) => document.getElementById(id);
const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });
const inPageWords = (text) =>
  text.replace(/\((--[a-z-]+)( '.*'| [a-z-]+)?\)/g, (_, flag) => `(${CONTROLS[flag] ?? "under More options"})`);

export const number = (count) => count.toLocaleString("en-GB");

export function clear(title = "") {
  byId("report").hidden = !title;
  byId("report-title").textContent = title;
  for (const id of ["faults", "summary", "notes"]) byId(id).replaceChildren();
  byId("progress").hidden = byId("results").hidden = true;
}

export function reveal() {
  byId("report-title").focus({ preventScroll: true });
  byId("report-title").scrollIntoView();
}

export function progress(text, done = 0, total = 0) {
  const [label, bar] = byId("progress").children;
  label.textContent = total ? `${text} ${number(done)} of ${number(total)}` : text;
  if (total) Object.assign(bar, { max: total, value: done });
  else bar.removeAttribute("value");
  byId("progress").hidden = false;
}

export function fault(message) {
  byId("progress").hidden = true;
  byId("faults").replaceChildren(...message.split("\n").map((line) => make("p", inPageWords(line))));
}

/** `load({outcome, offset, limit})` gives a page of results, as the API does. */
export async function show({ counts, notes }, load) {
  byId("progress").hidden = true;
  const parts = [];
  for (const option of byId("outcome").querySelectorAll("[data-label]")) {
    option.hidden = option.disabled = !counts[option.value];
    option.textContent = `${number(counts[option.value] ?? 0)} ${option.dataset.label}`;
    if (!option.hidden) parts.push(option.textContent);
  }
  byId("summary").textContent = `${parts.join("; ")}.`;
  byId("summary").className = `notice ${counts.failed || counts.conflict ? "warning" : "success"}`;
  byId("notes").replaceChildren(...notes.map((note) => make("li", inPageWords(note))));
  byId("outcome").value = ["failed", "conflict", "set_aside", "near_copy"].find((outcome) => counts[outcome]) ?? "";
  byId("outcome").onchange = () => list(load, 0);
  await list(load, 0);
}

async function list(load, offset) {
  const { count, results } = await load({ outcome: byId("outcome").value, offset, limit: PAGE });
  byId("results").querySelector("tbody").replaceChildren(...results.map(row));
  byId("range").textContent = `${number(offset + 1)}–${number(offset + results.length)} of ${number(count)}`;
  const hidden = count <= PAGE;
  Object.assign(byId("previous"), { hidden, disabled: !offset, onclick: () => list(load, offset - PAGE) });
  Object.assign(byId("next"), { hidden, disabled: offset + PAGE >= count, onclick: () => list(load, offset + PAGE) });
  byId("results").hidden = false;
}

function row({ name, outcome, message, details = {}, attributes = {}, answers = {} }) {
  const [label, tone = ""] = BADGES[outcome];
  const known = Object.entries({ ...details, ...answers, ...attributes }).filter(([, text]) => text).map(([subject, text]) => `${subject} ${text}`);
  const cells = [make("td", name), make("td", ""), make("td", inPageWords(message) || known.join(" · "), "muted")];
  cells[1].append(make("span", label, `badge ${tone}`));
  const element = make("tr", "");
  element.append(...cells);
  return element;
}
