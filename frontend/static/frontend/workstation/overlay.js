// What is put on the photograph: shapes and marks at lesions, and rings at one and two disc diameters (DD).
//
// A tool takes points from taps and drags, or from a crosshair that the arrow keys move.

import { buttonFor, find, make, say } from "./dom.js";
import { BY_KEYS, Drawing } from "./drawing/drawing.js";
import { placed } from "./drawing/figures.js";
import { clamp } from "./viewer/viewer.js";

// A disc spans about 5.5°, and the commonest field is 45° across.
const ESTIMATED_DISC = 5.5 / 45;
const SMALLEST_DISC = 0.01;
const STEP_PIXELS = { pressed: 5, held: 14 };
const HINTS = {
  rings: "Click the fovea to centre the rings on it.",
  calibrate: "Drag across the optic disc, or click its two edges.",
};

const onPicture = ({ x, y }) => x >= 0 && x <= 1 && y >= 0 && y <= 1;

export class Overlay {
  #viewer;
  #drawing;
  #shapes = make("section");
  #passing = make("section"); // What follows the pointer, and so is drawn often.
  #draft = null;
  #picture = null;
  #otherField = null; // The picture of another field of the eye, on which rings go but no marks.
  #tool = null; // "rings" or "calibrate". Shapes have the drawing's pen.
  #crosshair = null;
  #pointer = null;
  #fovea = null;
  #disc = null; // Lengths are fractions of the picture's width.
  #stroke = null;

  constructor(viewer, edit) {
    this.#viewer = viewer;
    this.#drawing = new Drawing(viewer, { edit, onChange: (what) => this.#draw(what) });
    viewer.layer.append(this.#shapes, this.#passing);
    viewer.onDrag = (from) => this.#dragFrom(from);
    viewer.addEventListener("tap", ({ detail }) => this.#take(detail));
    viewer.addEventListener("hover", ({ detail }) => {
      this.#pointer = detail;
      if (this.#drawing.pen) this.#draw({ onlySketch: true });
    });
  }

  /** Whether a tool is in hand or a shape is selected, so that the arrows and Esc are theirs. */
  get busy() {
    return Boolean(this.#tool) || this.#drawing.busy;
  }

  show(task) {
    this.#picture = task.picture;
    this.#fovea = this.#disc = this.#draft = null;
    this.#shapes.hidden = false;
    this.#drawing.show(task);
    this.update(null);
  }

  /** With no draft, another photograph is on show, and nothing may be drawn on it. */
  update(draft, otherField = null) {
    const hasTurned = otherField !== this.#otherField;
    if (hasTurned) this.#fovea = null;
    this.#otherField = otherField;
    this.#draft = this.#crop ? draft : null;
    this.#drawing.update(otherField ? null : this.#draft);
    if (this.#draft && !hasTurned) this.#draw();
    else this.#use(null);
  }

  /** Do something with the drawing, and return what that returns. Hidden shapes are shown again. */
  draw(action) {
    if (!this.#draft || this.#otherField) return false;
    const result = action(this.#drawing);
    if (this.#drawing.busy) {
      this.#tool = this.#stroke = null;
      this.#shapes.hidden = false;
    }
    this.#draw();
    return result;
  }

  toggleRings() {
    this.#fovea = this.#fovea ? null : this.#viewer.centre;
    this.#use(this.#fovea && "rings");
  }

  toggleCalibration() {
    this.#use(this.#tool === "calibrate" ? null : "calibrate");
  }

  toggleShapes() {
    this.#shapes.hidden = !this.#shapes.hidden;
    this.#draw();
  }

  back() {
    if (this.#tool) this.#use(null);
    else this.draw((drawing) => drawing.back());
  }

  /** Select the next or the previous shape, and bring it into view. */
  step(by) {
    const middle = this.draw((drawing) => drawing.step(by));
    if (middle) this.#viewer.centreOn(this.#crop.fractions(middle));
  }

  nudge(right, down, held) {
    const pixels = STEP_PIXELS[held ? "held" : "pressed"];
    if (this.draw((drawing) => drawing.nudge(right * (held ? pixels : 1), down * (held ? pixels : 1)))) return;
    const { x, y } = this.#crosshair ?? this.#viewer.centre;
    const step = pixels / this.#viewer.layer.clientWidth;
    this.#pointer = this.#crosshair = { x: clamp(x + right * step, 0, 1), y: clamp(y + (down * step) / this.#aspect, 0, 1) };
    this.#viewer.keepInView(this.#crosshair);
    this.#draw();
  }

  takeCrosshair() {
    if (this.draw((drawing) => drawing.keepSelected())) return;
    this.#pointer = this.#crosshair ??= this.#viewer.centre;
    this.#take(this.#crosshair);
  }

  get #crop() {
    return this.#picture?.crop;
  }

  get #aspect() {
    const { bitmap } = this.#otherField ?? this.#picture ?? {};
    return bitmap ? bitmap.height / bitmap.width : 1;
  }

  #use(tool) {
    this.#tool = tool;
    this.#stroke = null;
    this.#drawing.putDown();
    this.#draw();
  }

  #take(point) {
    if (!this.#draft || !onPicture(point)) return;
    if (this.#tool === "rings") this.#fovea = point;
    else if (this.#tool === "calibrate") this.#measure(this.#stroke?.from ?? point, point, Boolean(this.#stroke));
    else if (this.busy || !this.#shapes.hidden) this.draw((drawing) => drawing.tap(this.#crop.pixels(point)));
    this.#draw();
  }

  #dragFrom(from) {
    if (this.#tool === "calibrate") return (to, finished) => to && this.#measure(from, to, finished);
    const follow = this.draw((drawing) => drawing.dragFrom(this.#crop.pixels(from)));
    return follow ? (to, finished) => follow(to && this.#crop?.pixels(to), finished) : null;
  }

  #measure(from, to, finished) {
    this.#stroke = { from, to };
    if (!finished || this.#distance(from, to) < SMALLEST_DISC) return this.#draw();
    this.#disc = this.#distance(from, to);
    this.#fovea ??= this.#viewer.centre;
    this.#use("rings");
  }

  #distance(a, b) {
    return Math.hypot(a.x - b.x, (a.y - b.y) * this.#aspect);
  }

  #draw({ onlySketch } = {}) {
    const { pen, hint } = this.#drawing;
    const inHand = Boolean(this.#tool || pen);
    if (!inHand) this.#crosshair = null;
    this.#passing.replaceChildren(...(this.#draft ? this.#aids() : []));
    if (onlySketch) return;
    this.#shapes.replaceChildren(...this.#drawing.figures());
    find("#viewer").classList.toggle("pointing", inHand);
    const hidden = this.#shapes.hidden && "Shapes and marks are hidden. Shift H shows them.";
    say(find("#hint"), hidden || (this.#tool ? `${HINTS[this.#tool]} ${BY_KEYS}` : hint));
    buttonFor("rings").ariaPressed = Boolean(this.#fovea);
    buttonFor("calibrate").ariaPressed = this.#tool === "calibrate";
    buttonFor("mark").ariaPressed = pen?.layer.question === null;
    for (const button of document.querySelectorAll("[data-action=takeUp]")) {
      button.ariaPressed = button.name === pen?.layer.question?.name && button.value === pen.kind.value;
    }
  }

  *#aids() {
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
    yield* this.#drawing.sketch(this.#pointer && this.#crop.pixels(this.#pointer));
    if (this.#crosshair) yield placed("cross hair", this.#crosshair);
  }
}
