// Every key, once: the handler, the help overlay and the buttons' tooltips all read this table.
// None may be among ANSWER_KEYS in annotation/protocols/question_types/choice.py, which options take.

/** By heading, rows of what is done and the actions of its keys. */
export const KEYS = {
  Answer: [
    ["Normal, for every open question", { Space: "normal" }],
    ["Submit", { Enter: "submit" }],
    ["Previous or next question", { "↑": "up", "↓": "down" }],
    ["Clear an answer", { Backspace: "clear" }],
    ["Undo or redo", { "Ctrl Z": "undo", "Ctrl Y": "redo" }],
    ["Type a comment", { T: "comment" }],
    ["Skip", { S: "skip" }],
    ["Amend a recent grade", { A: "amend" }],
    ["Definitions", { D: "definitions" }],
  ],
  Look: [
    ["Zoom in or out", { "+": "zoomIn", "-": "zoomOut" }],
    ["Pan", { "Shift ←": "panLeft", "Shift ↑": "panUp", "Shift ↓": "panDown", "Shift →": "panRight" }],
    ["Fit the window", { F: "fit" }],
    ["Red-free", { R: "redFree" }],
    ["Enhance local contrast", { E: "enhance" }],
    ["Brighter or darker", { B: "brighter", "Shift B": "darker" }],
    ["More or less contrast", { C: "harder", "Shift C": "softer" }],
    ["Sliders for both", { "Shift F": "light" }],
    ["As taken, with no filter", { "Shift R": "asTaken" }],
  ],
  "Draw and measure": [
    ["Mark lesions", { M: "mark" }],
    ["Remove the last mark or shape", { "Shift M": "unmark" }],
    ["Select the previous or next shape", { "[": "previousShape", "]": "nextShape" }],
    ["Drop the selected shape", { Delete: "drop" }],
    ["Keep all the graders' shapes, or those they share", { "Shift A": "keepAll", "Shift S": "keepShared" }],
    ["Hide or show the shapes", { "Shift H": "hide" }],
    ["Rings at 1 and 2 disc diameters", { G: "rings" }],
    ["Calibrate the rings on the disc", { "Shift G": "calibrate" }],
    ["Click at the arrows' crosshair (full stop)", { ".": "point" }],
  ],
  "Move about": [
    ["The visit's other photographs", { "←": "left", "→": "right" }],
    ["Earlier visits beside it, if the protocol allows", { "Shift E": "earlier" }],
    ["An older or a newer picture there", { "<": "older", ">": "newer" }],
    ["Keep visits together", { V: "together" }],
    ["Leave a tool, comment or other photograph", { Esc: "back" }],
    ["These keys", { H: "help", "?": "help" }],
  ],
};

const BINDINGS = Object.values(KEYS).flat().flatMap(([, keys]) => Object.entries(keys));
const ACTIONS = new Map([...BINDINGS, ["=", "zoomIn"], ["PageUp", "previousShape"], ["PageDown", "nextShape"]]);
const NAMES = { " ": "Space", Escape: "Esc", ArrowLeft: "←", ArrowUp: "↑", ArrowDown: "↓", ArrowRight: "→" };
const REPEATING = /^(zoom|pan|up|down|left|right|brighter|darker|harder|softer|undo|redo)/;
const TEXT = "textarea, input:not([type=radio], [type=checkbox], [type=range])";

/** Shift counts only with a letter or an arrow: some keyboards need it for digits and signs. */
function nameOf({ key, shiftKey, ctrlKey, metaKey }) {
  const name = NAMES[key] ?? (key.length === 1 ? key.toUpperCase() : key);
  if (ctrlKey || metaKey) return `Ctrl ${shiftKey && name === "Z" ? "Y" : name}`;
  return shiftKey && /^[A-Z←↑↓→]$/.test(name) ? `Shift ${name}` : name;
}

/** A control that was reached with Tab keeps the keys that work it. */
function worksControl(target, name) {
  if (target.matches("[type=range]")) return /^[←↑↓→]$/.test(name);
  return target.matches("a, button, input") && ["Enter", "Space"].includes(name);
}

/** Run actions from keys and from buttons with `data-action`. Other keys go to `onOptionKey`. */
export function connectActions(actions, onOptionKey) {
  document.addEventListener("keydown", (event) => {
    // A browser's autofill sends key events that have no key.
    if (!event.key || event.altKey || event.isComposing) return;
    // The focus lingers for a moment in a dialog that has closed.
    const target = event.target.closest("dialog:not([open])") ? document.body : event.target;
    const name = nameOf(event);
    const action = ACTIONS.get(name);
    if (!action && name.startsWith("Ctrl ")) return;
    const dialog = document.querySelector("dialog[open]");
    if (target.matches(TEXT)) {
      if (name === "Esc" && !dialog) target.blur();
    } else if (event.repeat && !REPEATING.test(action)) {
      if (action) event.preventDefault();
    } else if (dialog) {
      if (action === dialog.id) dialog.close();
      const choice = dialog.querySelector(`[data-key="${CSS.escape(name)}"]`);
      choice?.focus();
      choice?.click();
    } else if (!action) {
      if (event.key.length === 1) onOptionKey(event.key.toLowerCase());
    } else if (!worksControl(target, name)) {
      event.preventDefault();
      actions[action](event);
    }
  });

  // A clicked control gives up the focus, or the next Space or Enter would click it again.
  document.addEventListener("click", (event) => {
    const control = event.target.closest("button, label:has([type=checkbox], [type=range])");
    if (!control || control.closest("dialog")) return;
    if (event.detail) {
      document.activeElement.blur();
      if (control.control) setTimeout(() => control.control.blur());
    }
    actions[control.dataset.action]?.(event, control);
  }, true);

  for (const [key, action] of BINDINGS) {
    const button = document.querySelector(`.tools [data-action="${action}"]`);
    if (button) button.title = `Key: ${key}`;
  }
}
