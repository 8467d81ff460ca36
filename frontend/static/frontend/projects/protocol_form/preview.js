// The grading page's own panel, draft and keys, for a protocol that the form sends. Nothing is stored.

import { showDefinitions } from "../../workstation/dialogs.js";
import { find, say } from "../../workstation/dom.js";
import { Draft } from "../../workstation/draft.js";
import { Form } from "../../workstation/form.js";
import { connectActions, KEYS } from "../../workstation/keys.js";
import { holds } from "../../workstation/protocol.js";

class PreviewForm extends Form {
  /** Scrolling here would also scroll the page that somebody is typing in. */
  reveal() {
    if (document.hasFocus()) super.reveal();
  }
}

const assignment = { id: "preview", attributes: {} };
const edit = (change) => draft && change(draft);
const form = new PreviewForm(edit);
let draft;

function show(protocol) {
  draft?.discard();
  draft = protocol.questions.length ? new Draft({ assignment, protocol }, update) : null;
  form.show({ assignment: draft && assignment, protocol });
  if (draft) update();
}

function update() {
  draft.discard();
  form.update(draft);
  find("#submit").classList.toggle("primary", draft.missing.length === 0);
  const present = draft.protocol.targets.filter(({ yes_if }) => holds(yes_if, draft.answers)).map(({ label }) => label);
  say(find("#progress"), draft.remark || (present.length ? `Present: ${present.join(", ")}` : "Try it. Nothing is stored."));
}

const actions = Object.values(KEYS).flat().flatMap(([, keys]) => Object.values(keys));
connectActions(
  {
    ...Object.fromEntries(actions.map((action) => [action, () => {}])),
    normal: () => edit((draft) => draft.fillNormal()),
    submit: () => edit((draft) => (draft.missing.length ? draft.goTo(draft.missing[0]) : show(draft.protocol))),
    up: () => edit((draft) => draft.move(-1)),
    down: () => edit((draft) => draft.move(1)),
    clear: () => edit((draft) => draft.clear()),
    comment: () => find("#comment").focus(),
    definitions: () => edit((draft) => showDefinitions(draft.protocol)),
  },
  (key) => edit((draft) => draft.press(key)),
);
addEventListener("message", ({ origin, source, data }) => origin === location.origin && source === parent && show(data));
