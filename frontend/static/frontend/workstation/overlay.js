// What is put on the photograph: marks at lesions, and rings at one and two disc diameters (DD).
//
// A tool takes points from taps, or from a crosshair that the arrow keys move.

import { colourOf, letterOf } from "./comparison.js";
import { buttonFor, find, make, say } from "./dom.js";
import { clamp } from "./viewer/viewer.js";

// A disc spans about 5.5°, and the commonest field is 45° across.
const ESTIMATED_DISC = 5.5 / 45;
const SMALLEST_DISC = 0.01;
const MARK_RADIUS_PIXELS = 14;
const STEP_PIXELS = { pressed: 5, held: 14 };
const HINTS = {
  mark: "Click a lesion to mark it, or a mark to remove it.",
  rings: "Click the fovea to centre the rings on it.",
  calibrate: "Drag across the optic disc, or click its two edges.",
};

const onPicture = ({ x, y }) => x >= 0 && x <= 1 && y >= 0 && y <= 1;

function placed(className, { x, y }, diameter, ...children) {
  const element = make("div", { className }, ...children);
  Object.assign(element.style, { left: `${x * 100}%`, top: `${y * 100}%` });
  if (diameter) element.style.width = `${diameter * 100}%`;
  return element;
}

export class Overlay {
  /** "mark", "rings", "calibrate" or null. */
  tool = null;

  #viewer;
  #edit;
  #draft = null;
  #grades = [];
  #aspect = 1;
  #crosshair = null;
  #fovea = null;
  #disc = null; // Lengths are fractions of the picture's width.
  #stroke = null;

  constructor(viewer, edit) {
    this.#viewer = viewer;
    this.#edit = edit;
    viewer.addEventListener("tap", ({ detail }) => this.#take(detail));
  }

  show({ assignment, picture }) {
    this.#grades = assignment?.grades ?? [];
    this.#aspect = picture ? picture.bitmap.height / picture.bitmap.width : 1;
    this.#fovea = this.#disc = null;
    this.use(null);
  }

  /** With no draft, another photograph is on show, and nothing may be drawn on it. */
  update(draft) {
    this.#draft = draft;
    if (draft) this.#draw();
    else this.use(null);
  }

  use(tool) {
    this.tool = tool;
    this.#stroke = this.#crosshair = null;
    this.#viewer.onStroke = tool === "calibrate" ? (...stroke) => this.#measure(...stroke) : null;
    this.#draw();
  }

  toggle(tool) {
    if (tool !== "rings") return this.use(this.tool === tool ? null : tool);
    this.#fovea = this.#fovea ? null : this.#viewer.centre;
    this.use(this.#fovea && tool);
  }

  nudge(right, down, held) {
    const { x, y } = this.#crosshair ?? this.#viewer.centre;
    const step = STEP_PIXELS[held ? "held" : "pressed"] / this.#viewer.layer.clientWidth;
    this.#crosshair = { x: clamp(x + right * step, 0, 1), y: clamp(y + (down * step) / this.#aspect, 0, 1) };
    this.#draw();
  }

  takeCrosshair() {
    this.#crosshair ??= this.#viewer.centre;
    this.#take(this.#crosshair);
  }

  #take(point) {
    if (!onPicture(point)) return;
    if (this.tool === "mark") this.#edit((draft) => this.#toggleMark(draft, point));
    if (this.tool === "rings") this.#fovea = point;
    if (this.tool === "calibrate") this.#measure(this.#stroke?.from ?? point, point, Boolean(this.#stroke));
    this.#draw();
  }

  #toggleMark(draft, point) {
    const reach = MARK_RADIUS_PIXELS / this.#viewer.layer.clientWidth;
    const others = draft.marks.filter((mark) => this.#distance(mark, point) > reach);
    draft.setMarks(others.length < draft.marks.length ? others : [...others, point]);
  }

  #measure(from, to, finished) {
    this.#stroke = { from, to };
    if (!finished || this.#distance(from, to) < SMALLEST_DISC) return this.#draw();
    this.#disc = this.#distance(from, to);
    this.#fovea ??= this.#viewer.centre;
    this.use("rings");
  }

  #distance(a, b) {
    return Math.hypot(a.x - b.x, (a.y - b.y) * this.#aspect);
  }

  #draw() {
    this.#viewer.layer.replaceChildren(...(this.#draft ? this.#shapes() : []));
    find("#viewer").classList.toggle("pointing", Boolean(this.tool));
    say(find("#hint"), this.tool ? `${HINTS[this.tool]} By keyboard: arrows, then full stop. Esc ends.` : "");
    for (const tool of Object.keys(HINTS)) {
      buttonFor(tool).ariaPressed = tool === "rings" ? Boolean(this.#fovea) : tool === this.tool;
    }
  }

  *#shapes() {
    if (this.#fovea) {
      const disc = this.#disc ?? ESTIMATED_DISC * Math.max(1, this.#aspect);
      for (const radius of [1, 2]) {
        const label = make("span", {}, this.#disc ? `${radius} DD` : `about ${radius} DD (estimate)`);
        yield placed(this.#disc ? "ring" : "ring estimated", this.#fovea, 2 * radius * disc, label);
      }
      yield placed("cross", this.#fovea);
    }
    if (this.#stroke) {
      const { from, to } = this.#stroke;
      yield placed("cross", from);
      yield placed("ring", { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2 }, this.#distance(from, to));
    }
    for (const [index, { marks }] of this.#grades.entries()) {
      for (const mark of marks) yield placed(`mark ${colourOf(index)}`, mark, null, letterOf(index));
    }
    for (const mark of this.#draft.marks) yield placed("mark own", mark);
    if (this.#crosshair) yield placed("cross hair", this.#crosshair);
  }
}
