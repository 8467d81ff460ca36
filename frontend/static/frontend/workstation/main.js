// Puts the workstation together: what each action does, and what the page shows of the session.

import { Refused } from "../client.js";
import { Api } from "./api.js";
import { Count } from "./count.js";
import { askToDiscard, askWhySkip, offerRecent, showDefinitions, showHelp, showSignedOut } from "./dialogs.js";
import { buttonFor, find, say } from "./dom.js";
import { Earlier } from "./earlier.js";
import { Form } from "./form.js";
import { connectActions } from "./keys.js";
import { connectLooks, showSliders, stepLook } from "./looks.js";
import { Overlay } from "./overlay.js";
import { Queue, withdrawn } from "./queue.js";
import { Session } from "./session.js";
import { Strip } from "./strip.js";
import { AS_TAKEN, Viewer } from "./viewer/viewer.js";

const ZOOM_STEP = 1.5;
const PAN_PIXELS = 90;
const TOGETHER = "retiloop-visits-together";

const root = find("#workstation");
const together = find("#together");
const api = new Api(root.dataset, {
  onConnection: (isUp) => (find("#offline").hidden = isUp),
  onSignedOut: showSignedOut,
});
const queue = new Queue(
  api,
  () => ({ stage: root.dataset.stage, same_visit: together.checked }),
  (why) => session.report(session.problem || `A photograph was passed over. ${why}`),
);
export const session = new Session(api, queue, { show, update });
export const viewer = new Viewer(find("#viewer"));
const strip = new Strip(api, viewer, { onChange: update, onProblem: (text) => session.report(text) });
const earlier = new Earlier(api, viewer);
const count = new Count(() => api.progress(root.dataset.stage));
const overlay = new Overlay(viewer, edit);
const form = new Form(edit);

/** A grade covers only what its photograph or its eye shows, so it is written only while that is on show. */
function gradable() {
  return session.state === "ready" && !strip.comparing;
}

function edit(change) {
  if (gradable()) change(session.draft);
}

/** A change that is made without pointing at its question, which may therefore be out of sight. */
function answer(change) {
  edit(change);
  if (gradable()) form.reveal();
}

function draw(action) {
  return gradable() && overlay.draw(action);
}

function takeUp(pen) {
  draw((drawing) => drawing.takeUp(pen));
}

/** Answer with "all" of the graders' shapes, or with the "shared" ones: for the active question, or the first. */
function keep(which) {
  answer((draft) => {
    const { shapes = {} } = session.task.assignment;
    const question = [draft.active, ...draft.questions].find(({ name }) => Object.hasOwn(shapes, name));
    if (question) draft.enter(question, shapes[question.name][which]);
  });
}

function submit() {
  if (!gradable()) return;
  // An outline that is still open is closed first, and would otherwise be lost.
  if (draw((drawing) => drawing.finish())) return;
  if (strip.unseen) return strip.select(strip.unseen);
  session.submit();
  if (session.draft.missing.length) form.reveal();
}

function show(task) {
  for (const part of [form, strip, overlay, earlier]) part.show(task);
  count.show(task, { graded: session.stored.count, skipped: session.skipped });
  viewer.adjust(AS_TAKEN);
  return viewer.show(task.picture);
}

function update() {
  const { state, task, draft, stored } = session;
  Object.assign(root.dataset, { state, assignment: task.assignment?.id ?? "" });
  say(find("#problem span"), session.problem);
  find("#problem").hidden = !session.problem;
  say(find("#failure"), task.failure instanceof Refused ? task.failure.message : "");
  say(find("#remark"), draft?.remark ?? "");
  say(find("#reason"), task.reason ?? "");
  say(find("#progress"), stored.last && `${stored.count} stored. Last: ${stored.last}`);
  find("#amending").hidden = !session.amending;
  find("#retrying").hidden = withdrawn(task);
  if (draft) form.update(draft);
  overlay.update(strip.comparing ? null : draft, strip.otherField?.picture);
  if (!strip.comparing) earlier.follow((strip.otherField ?? task.assignment)?.field);
  say(find("#submit span"), strip.unseen ? "Next field" : "Submit");

  // The moment between two photographs disables nothing, or the panel would blink at each.
  const locked = !task.picture || strip.comparing;
  find("#sheet").disabled = find("#normal").disabled = find("#submit").disabled = locked;
  find("#comment").readOnly = state !== "ready";
  find("#submit").classList.toggle("primary", draft?.missing.length === 0);
  for (const tool of ["rings", "calibrate"]) buttonFor(tool).disabled = locked;
  buttonFor("mark").disabled = locked || Boolean(strip.otherField);
  buttonFor("skip").disabled = !draft || session.amending || strip.comparing;
  buttonFor("amend").disabled = session.amending;
  buttonFor("definitions").disabled = !draft;
}

/** Undo the innermost thing that is going on. */
function back() {
  if (strip.comparing) strip.select(0);
  else if (overlay.busy) overlay.back();
  else if (!find("#light").hidden) showSliders(false);
  else if (session.amending) cancelAmendment();
  else session.report("");
}

function cancelAmendment() {
  if (session.state === "loading") return;
  if (session.draft.amends) askToDiscard(() => session.cancelAmendment());
  else session.cancelAmendment();
}

/** The arrows move a selected shape or a tool's crosshair, while there is one. */
const arrow = (right, down, otherwise) => (event) =>
  overlay.busy ? overlay.nudge(right, down, event.repeat) : otherwise(event);
const turn = (by) => (event) => session.state === "ready" && !event.repeat && strip.step(by);
const drop = () => draw((drawing) => drawing.dropCorner() || drawing.dropSelected());

connectActions(
  {
    normal: () => answer((draft) => draft.fillNormal()),
    submit,
    up: arrow(0, -1, () => answer((draft) => draft.move(-1))),
    down: arrow(0, 1, () => answer((draft) => draft.move(1))),
    left: arrow(-1, 0, turn(-1)),
    right: arrow(1, 0, turn(1)),
    clear: () => drop() || answer((draft) => draft.clear()),
    undo: () => draw((drawing) => drawing.dropCorner()) || edit((draft) => draft.undo()),
    redo: () => edit((draft) => draft.redo()),
    comment: () => find("#comment").focus(),
    skip: () => session.idle && !buttonFor("skip").disabled && askWhySkip((why) => session.skip(why)),
    amend: () => session.idle && offerRecent(api, (assignment) => session.amend(assignment)),
    definitions: () => session.draft && showDefinitions(session.draft.protocol),

    zoomIn: () => viewer.zoomBy(ZOOM_STEP),
    zoomOut: () => viewer.zoomBy(1 / ZOOM_STEP),
    panLeft: () => viewer.panBy(PAN_PIXELS, 0),
    panRight: () => viewer.panBy(-PAN_PIXELS, 0),
    panUp: () => viewer.panBy(0, PAN_PIXELS),
    panDown: () => viewer.panBy(0, -PAN_PIXELS),
    fit: () => viewer.fit(),
    redFree: () => viewer.adjust({ redFree: !viewer.look.redFree }),
    enhance: () => viewer.adjust({ enhance: !viewer.look.enhance }),
    brighter: () => stepLook(viewer, "brightness", 1),
    darker: () => stepLook(viewer, "brightness", -1),
    harder: () => stepLook(viewer, "contrast", 1),
    softer: () => stepLook(viewer, "contrast", -1),
    asTaken: () => viewer.adjust(AS_TAKEN),
    light: () => showSliders(),

    mark: () => takeUp({ isSwitch: true }),
    takeUp: (_, { name, value }) =>
      takeUp({ question: session.draft.protocol.questions.find((each) => each.name === name), value, isSwitch: true }),
    rings: () => gradable() && overlay.toggleRings(),
    calibrate: () => gradable() && overlay.toggleCalibration(),
    point: () => gradable() && overlay.busy && overlay.takeCrosshair(),
    unmark: () => draw((drawing) => drawing.dropLast()),
    previousShape: () => gradable() && overlay.step(-1),
    nextShape: () => gradable() && overlay.step(1),
    drop,
    keepAll: () => keep("all"),
    keepShared: () => keep("shared"),
    hide: () => overlay.toggleShapes(),

    earlier: () => earlier.toggle(),
    older: () => earlier.step(1),
    newer: () => earlier.step(-1),
    together: () => together.click(),
    help: showHelp,
    back,
    cancelAmendment,
    dismiss: () => session.report(""),
    retry: () => session.retryPicture(),
  },
  (key) => answer((draft) => draft.press(key, takeUp)),
);
connectLooks(viewer);
together.checked = localStorage.getItem(TOGETHER) === "true";
together.addEventListener("change", () => localStorage.setItem(TOGETHER, together.checked));
session.start();
