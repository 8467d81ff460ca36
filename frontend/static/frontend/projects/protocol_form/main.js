// The protocol's form. The server checks each change, and the preview shows what it made of it.

import { call } from "../../client.js";
import { find, say } from "../../workstation/dom.js";
import { namesOf, readDraft, writeDraft } from "./draft.js";
import { sections } from "./sections.js";

const PAUSE_MS = 250;
const PARTS = { questions: "Question", options: "answer", classes: "class", targets: "Target" };
const KEYS = {
  text: "wording",
  label: "name",
  name: "column",
  value: "code",
  minimum: "lowest",
  maximum: "highest",
  when: "asked after",
  yes_if: "present if",
  unknown_if: "unknown if",
  urgent_if: "Urgent if",
  normal: "A healthy eye",
  grade_by: "Eyes and visits",
};

const start = JSON.parse(find("#start").textContent);
const draft = readDraft(start.draft);
const [parts, form, frame] = [find("#parts"), find("#publish"), find("#publish iframe")];
let timer;
let latest; // The newest check, which makes any earlier one's reply out of date.
let shown; // The protocol in the preview
let unsaved = false;

const controls = () => [...parts.querySelectorAll("input, select, button")];

function draw() {
  const focused = controls().indexOf(document.activeElement);
  parts.replaceChildren(...sections(draft, form.dataset));
  refresh();
  controls()[focused]?.focus({ preventScroll: true });
}

function refresh() {
  const names = namesOf(draft, start.reserved);
  for (const element of parts.querySelectorAll(".follows")) element.refresh(names);
}

function changed(reshaped) {
  unsaved = true;
  (reshaped ? draw : refresh)();
  clearTimeout(timer);
  timer = setTimeout(check, PAUSE_MS);
}

/** Resolves to whether the draft can be published. */
async function check() {
  clearTimeout(timer);
  const source = JSON.stringify(writeDraft(draft, namesOf(draft, start.reserved)));
  const asked = (latest = call(form.dataset.check, { json: { source } }));
  const reply = await asked.catch(({ message }) => ({ fault: { place: [], problem: message } }));
  if (asked !== latest) return false;
  form.elements.source.value = reply.source ?? "";
  showFault(reply.fault);
  if (reply.protocol && JSON.stringify(reply.protocol) !== JSON.stringify(shown)) preview(reply.protocol);
  return !reply.fault;
}

function preview(protocol) {
  shown = protocol;
  if (protocol) frame.contentWindow.postMessage(protocol, location.origin);
}

function showFault(fault) {
  find(".faulty")?.classList.remove("faulty");
  say(find("#fault"), fault ? inWords(fault) : "");
  const [part, index] = fault?.place ?? [];
  document.getElementById(part in PARTS ? `at-${part}-${index}` : `at-${part}`)?.classList.add("faulty");
}

function inWords({ place, problem }) {
  const steps = place.flatMap((step, at) => {
    if (place[0] === "targets" && at === 0 && draft.targets[place[1]] === draft.main) return "Main target";
    if (step in PARTS) return `${PARTS[step]} ${(place[at + 1] ?? 0) + 1}`;
    return typeof step === "number" ? [] : (KEYS[step] ?? step);
  });
  const cause = problem.replace("field required", "this is still to be filled in").replace(/^input should be a valid number.*/, "type a number");
  return steps.length ? `${steps.join(", ")}: ${cause}.` : cause;
}

parts.addEventListener("input", ({ target }) => changed(target.matches(".reshapes")));
parts.addEventListener("click", ({ target }) => target.matches("button.reshapes") && changed(true));
frame.addEventListener("load", () => preview(shown));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(await check())) return find(".faulty")?.scrollIntoView({ block: "center" });
  unsaved = false;
  form.submit();
});

draw();
check();
