// The overlays. In an open one, a key presses whatever has it as its `data-key`.

import { find, keycap, make } from "./dom.js";
import { KEYS } from "./keys.js";
import { nameOf, thumbnailOf } from "./pictures.js";
import { summary } from "./protocol.js";
import { widgetOf } from "./widgets/registry.js";

function group(title, rows) {
  const pairs = rows.map(([term, meaning]) => make("div", {}, make("dt", {}, term), make("dd", {}, meaning)));
  return make("section", {}, make("h3", {}, title), make("dl", {}, pairs));
}

export function showHelp() {
  const groups = Object.entries(KEYS).map(([title, rows]) =>
    group(title, rows.map(([what, keys]) => [what, Object.keys(keys).map(keycap)])),
  );
  const options = "An option's key, shown beside it, answers the highlighted question.";
  groups[0].firstChild.after(make("p", { className: "help" }, options));
  find("#help .groups").replaceChildren(...groups);
  find("#help").showModal();
}

export function showDefinitions({ title, questions }) {
  const row = ({ key, label, definition }) => [[keycap(key), label], definition];
  const groups = questions.map((question) => group(question.text, widgetOf(question).optionsOf(question).map(row)));
  find("#definitions h2").textContent = title;
  find("#definitions .groups").replaceChildren(...groups);
  find("#definitions").showModal();
}

export function askWhySkip(onSkip) {
  const form = find("#skip form.stack");
  form.reset();
  form.onsubmit = () => onSkip(Object.fromEntries(new FormData(form)));
  find("#skip").showModal();
}

export function askToDiscard(onDiscard) {
  find("#discard .danger").onclick = onDiscard;
  find("#discard").showModal();
}

export async function offerRecent(api, onChoice) {
  const [dialog, list] = [find("#recent"), find("#recent .grades")];
  list.replaceChildren(make("p", { className: "empty" }, "Looking…"));
  dialog.showModal();
  const choice = async (assignment, index) => {
    const protocol = await api.protocol(assignment.protocol_version);
    const until = new Date(assignment.amendable_until).toLocaleTimeString("en-GB", { timeStyle: "short" });
    const details = [nameOf(assignment), `can be amended until ${until}`].filter(Boolean).join(" · ");
    const button = make(
      "button",
      {},
      thumbnailOf(assignment),
      make("span", {}, summary(protocol, assignment.grade.answers), make("small", {}, details)),
      index < 9 && keycap(String(index + 1)),
    );
    button.dataset.key = index + 1;
    button.onclick = () => {
      dialog.close();
      onChoice(assignment);
    };
    return button;
  };
  try {
    const buttons = await Promise.all((await api.recent()).map(choice));
    const none = make("p", { className: "empty" }, "None of your grades is recent enough to amend.");
    list.replaceChildren(...(buttons.length ? buttons : [none]));
    buttons[0]?.focus();
  } catch (error) {
    list.replaceChildren(make("p", { className: "notice error" }, error.message));
  }
}

export function showSignedOut() {
  const dialog = find("#signed-out");
  find("dialog[open]:not(#signed-out)")?.close();
  // Nothing behind it works any more, so it may not be dismissed.
  dialog.onclose = () => dialog.showModal();
  dialog.showModal();
}
