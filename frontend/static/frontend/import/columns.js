// The table in which the user says what a sheet's columns mean, and the values in them or in file names.

const section = document.getElementById("columns");
const clone = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Only what the user has changed. The server reads the rest by itself. */
export const mapping = { columns: {}, values: {} };

export function forget() {
  Object.assign(mapping, { columns: {}, values: {} });
  section.hidden = true;
}

export function show(columns) {
  if (!columns.length) return;
  const focused = document.activeElement.ariaLabel;
  section.querySelector("tbody").replaceChildren(...columns.map(row));
  section.querySelector("h2").textContent = columns.every((each) => each.in_names) ? "File names" : "Columns";
  section.hidden = false;
  if (focused) [...section.querySelectorAll("[aria-label]")].find((each) => each.ariaLabel === focused)?.focus();
}

function row(column) {
  const element = clone("column");
  const [meaning, grader] = element.querySelectorAll(".meaning, .grader");
  const [plain, ...name] = column.meaning.split("@");
  const offered = [...meaning.options].some((option) => option.value === plain);
  element.querySelector("th").textContent = column.heading;
  Object.assign(meaning, { value: offered ? plain : "ignore", ariaLabel: `Meaning of ${column.heading}` });
  meaning.disabled = column.fixed;
  if (column.in_names) meaning.replaceWith("In the file names");

  const coded = (offered || column.in_names) && column.values.length > 0;
  // Only a question can be asked of one eye.
  const isQuestion = [...meaning.options].some((option) => option.value === `${column.subject}/left`);
  const hidden = !offered || !isQuestion;
  Object.assign(grader, { hidden, value: name.join("@"), ariaLabel: `Grader of ${column.heading}` });
  meaning.onchange = () => (mapping.columns[column.heading] = meaning.value);
  grader.onchange = () => (mapping.columns[column.heading] = [plain, grader.value.trim()].filter(Boolean).join("@"));

  const values = coded ? column.values.map((each) => value(column, each)) : [column.examples.join(" · ")];
  element.querySelector(".values").append(...values);
  return element;
}

function value(column, { text, rows, read_as: readAs }) {
  const element = clone("value");
  const select = element.querySelector("select");
  const shown = text || "(blank)";
  element.querySelector("b").textContent = shown;
  element.querySelector("small").textContent = `× ${rows.toLocaleString("en-GB")}`;
  const choices = new Map([...Object.entries(column.choices), ["", "No answer"]]);
  if (!choices.has(readAs)) select.add(Object.assign(new Option(readAs ?? "Choose…"), { disabled: true, selected: true }));
  for (const [meant, label] of choices) select.add(new Option(label, meant, false, meant === readAs));
  select.classList.toggle("unknown", readAs === null);
  select.ariaLabel = `${shown} under ${column.heading}`;
  select.onchange = () => (mapping.values[column.subject] = { ...mapping.values[column.subject], [text]: select.value });
  return element;
}
