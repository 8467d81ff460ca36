// Drawing, choosing and changing shapes. Mouse, pen, fingers and the crosshair all come to taps and drags.
//
// Points are pixels of the original, so neither the zoom nor a field mask changes what is stored.

import { figuresOf } from "./figures.js";
import { contains, cornersOf, distance, extent, extremes, nearest, nearestSide, signature, simplified } from "./geometry.js";
import { layersOf } from "./layers.js";

// In pixels of the screen.
const REACH = 9;
const SMALLEST = 3;
const SMOOTHING = 0.8;

export const BY_KEYS = "By keyboard: arrows, then full stop. Esc ends.";
const HINTS = {
  mark: "Click a lesion to mark it, or a mark to remove it.",
  point: "Click to add one, or click one to remove it.",
  box: "Drag a box, or click two opposite corners.",
  outline: "Drag around it, or click its corners and then the first again.",
  own: "Drag it or its corners, or choose another class for it. Delete drops it.",
  theirs: "Full stop keeps this shape, and ] goes on to the next.",
};

const isAlike = (a, b) => Boolean(a && b) && a.layer === b.layer && a.reader === b.reader && a.index === b.index;

function lesionsOf({ shapes = {}, grades } = {}) {
  const entries = Object.values(shapes).flatMap(({ lesions, all }) =>
    lesions.flatMap((theirs, index) => {
      const lesion = { versions: [all[index], ...theirs].map(signature), shared: theirs.length === grades.length };
      return theirs.map((shape) => [signature(shape), lesion]);
    }),
  );
  return new Map(entries);
}

export class Drawing {
  /** The class in hand, as {layer, kind}, or null. */
  pen = null;

  #viewer;
  #listener;
  #crop;
  #protocol;
  #layers = [];
  #grades = [];
  /** For the signature of each grader's shape: those of all that stand for its lesion, and whether all drew it. */
  #lesions = new Map();
  #draft = null;
  #selected = null;
  /** The corners placed so far, of a box or an outline that is being clicked. */
  #corners = [];
  /** The item that a drag is drawing or changing. */
  #dragged = null;

  /** The listener has edit(change), as the form takes it, and onChange(). */
  constructor(viewer, listener) {
    this.#viewer = viewer;
    this.#listener = listener;
  }

  show({ assignment, protocol, picture }) {
    this.#crop = picture?.crop;
    this.#protocol = protocol;
    this.#layers = picture ? layersOf(protocol, picture.crop) : [];
    this.#grades = assignment?.grades ?? [];
    this.#lesions = lesionsOf(assignment);
    this.putDown();
  }

  /** With no draft, nothing may be drawn. A question's pen is in hand only while it is the active one. */
  update(draft) {
    this.#draft = this.#layers.length ? draft : null;
    const { question } = (this.pen ?? this.#selected)?.layer ?? {};
    if (!draft || (question && question !== draft.active)) this.putDown();
    const chosen = this.#selected && this.#items().find((item) => isAlike(item, this.#selected));
    if (!chosen || signature(chosen.shape) !== signature(this.#selected.shape)) this.#selected = null;
  }

  get busy() {
    return Boolean(this.pen || this.#selected);
  }

  get hint() {
    const { pen } = this;
    if (this.#selected) return HINTS[this.#selected.reader === undefined ? "own" : "theirs"];
    if (!pen) return "";
    return `${pen.layer.question ? `${pen.kind.label}. ${HINTS[pen.kind.shape]}` : HINTS.mark} ${BY_KEYS}`;
  }

  /**
   * Take up a question's class, or with no question the mark. A selected shape is given the class
   * instead. A switch, such as a button, puts down what is already in hand.
   */
  takeUp({ question = null, value = "", isSwitch }) {
    const layer = this.#layers.find((each) => each.question === question);
    const kind = layer.classes.find((each) => each.value === value);
    const selected = this.#ownSelection;
    if (question && selected?.layer === layer && selected.shape.shape === kind.shape && selected.shape.class !== value) {
      return this.#replace(selected, { ...selected.shape, class: value });
    }
    const again = this.pen?.kind === kind && !this.#selected;
    this.putDown();
    if (question) this.#draft.goTo(question);
    this.pen = again && isSwitch ? null : { layer, kind };
  }

  putDown() {
    this.pen = this.#selected = this.#dragged = null;
    this.#corners = [];
  }

  /** Give up the innermost thing that is going on. */
  back() {
    if (this.#corners.length) this.#corners = [];
    else if (this.#selected) this.#selected = null;
    else this.pen = null;
  }

  tap(point) {
    if (!this.#draft) return;
    const hit = this.#corners.length ? null : this.#itemAt(point);
    if (hit?.reader !== undefined) this.#keep(hit);
    else if (hit && this.#isPointInHand(hit)) this.#replace(hit, null);
    else if (hit || this.#selected) this.#select(hit);
    else if (this.pen) this.#place(this.#crop.within(point));
  }

  /** What a drag from this point does, as a function of (to, finished), or null if it should pan. */
  dragFrom(from) {
    if (!this.#draft || this.#corners.length) return null;
    const hit = this.#itemAt(from);
    const item = hit && this.#isPointInHand(hit) ? hit : this.#ownSelection;
    const change = item && this.#changeFrom(item.shape, from);
    if (change) return this.#following((to) => ({ ...item, shape: change(to) }), (shape) => this.#replace(item, shape));
    if (!this.pen || this.pen.kind.shape === "point") return null;
    this.#selected = null;
    const [{ pen }, stroke] = [this, [this.#crop.within(from)]];
    const grown = (to) => {
      stroke.push(to);
      return this.#sketch(pen, pen.kind.shape === "box" ? [stroke[0], to] : stroke, "dragging");
    };
    return this.#following(grown, ({ points }) =>
      this.#add(pen, pen.kind.shape === "box" ? points : simplified(points, SMOOTHING * this.#pixel)),
    );
  }

  /** Close the outline whose corners are being placed, and say whether there was one. */
  finish() {
    const corners = this.#corners.splice(0);
    if (corners.length >= 3) this.#add(this.pen, corners);
    return corners.length > 0;
  }

  /** Take back the last corner, and say whether there was one. */
  dropCorner() {
    return Boolean(this.#corners.pop());
  }

  /** Drop the selected shape, and say whether one was selected. */
  dropSelected() {
    const selected = this.#selected;
    if (this.#ownSelection) this.#replace(selected, null);
    return Boolean(selected);
  }

  /** Drop the last shape of the active question, or else the last mark. */
  dropLast() {
    const layer = this.pen?.layer ?? this.#activeLayer;
    const shapes = layer.read(this.#draft);
    if (shapes.length) this.#write(layer, shapes.slice(0, -1));
  }

  /** Keep the selected shape if it is a grader's, and say whether one was selected. */
  keepSelected() {
    const selected = this.#selected;
    if (selected && !this.#ownSelection) this.#select(this.#keep(selected));
    return Boolean(selected);
  }

  /** Move the selected shape by pixels of the screen, and say whether one was selected. */
  nudge(right, down) {
    const selected = this.#ownSelection;
    if (selected) this.#replace(selected, this.#moved(selected.shape, right * this.#pixel, down * this.#pixel));
    return Boolean(this.#selected);
  }

  /** Select the next or the previous shape from the top, and return its middle. */
  step(by) {
    const top = ({ shape }) => extremes(shape.points)[0][1];
    const items = this.#choosable().sort((a, b) => top(a) - top(b));
    const now = items.findIndex((item) => isAlike(item, this.#selected));
    const item = items.at(now < 0 ? Math.min(0, by) : (now + by) % items.length);
    if (!item) return null;
    this.#corners = [];
    this.#select(item);
    const [[left, above], [right, below]] = extremes(item.shape.points);
    return [(left + right) / 2, (above + below) / 2];
  }

  /** The elements of all that stands still. */
  figures() {
    if (!this.#draft) return [];
    const items = this.#items().filter((item) => !isAlike(item, this.#dragged));
    const marked = items.map((item) => ({ ...item, selected: isAlike(item, this.#selected) }));
    return figuresOf(marked, this.#protocol, this.#crop);
  }

  /** The elements of the shape that is under way. Its next corner would be at the `pointer`. */
  sketch(pointer) {
    const corners = [...this.#corners, ...(pointer ? [pointer] : [])];
    const item = this.#dragged ?? (this.#corners.length && this.#sketch(this.pen, corners, "placing"));
    return item ? figuresOf([item], this.#protocol, this.#crop) : [];
  }

  /** One pixel of the screen, in those of the original. */
  get #pixel() {
    return this.#crop.width / this.#viewer.layer.clientWidth;
  }

  get #ownSelection() {
    return this.#selected?.reader === undefined ? this.#selected : null;
  }

  get #activeLayer() {
    return this.#layers.find(({ question }) => question === this.#draft.active) ?? this.#layers[0];
  }

  /** The graders' shapes, each `kept` if its lesion is in the draft, and then the draft's own. */
  #items() {
    return this.#layers.flatMap((layer) => {
      const own = layer.read(this.#draft).map((shape, index) => ({ layer, shape, index }));
      const drawn = new Set(own.map(({ shape }) => signature(shape)));
      const theirs = this.#grades.flatMap((grade, reader) =>
        layer.read(grade).map((shape, index) => {
          const { versions = [], shared } = this.#lesions.get(signature(shape)) ?? {};
          return { layer, shape, index, reader, shared, kept: versions.some((each) => drawn.has(each)) };
        }),
      );
      return [...theirs, ...own];
    });
  }

  /** A grader's mark is only a note, and no lesion can be kept twice or for a question that is not asked. */
  #choosable() {
    const { questions } = this.#draft;
    return this.#items().filter(({ layer: { question }, reader, kept }) =>
      question ? questions.includes(question) && !kept : reader === undefined,
    );
  }

  /** With a pen in hand only lines count, and with a point's only points, so that lesions may nest. */
  #itemAt(point) {
    const { pen } = this;
    const inReach = ({ layer, shape }) =>
      !pen || (layer === pen.layer && (pen.kind.shape !== "point" || shape.shape === "point"));
    const items = this.#choosable().filter(inReach).reverse();
    const { item, gap } = nearest(items, ({ shape }) => nearestSide(shape, point).gap);
    if (gap <= REACH * this.#pixel) return item;
    const around = pen ? [] : items.filter(({ shape }) => contains(shape, point));
    return nearest(around, ({ shape }) => Math.hypot(...extent(shape.points))).item ?? null;
  }

  #isPointInHand({ layer, shape, reader }) {
    const { pen } = this;
    return reader === undefined && shape.shape === "point" && layer === pen?.layer && shape.class === pen.kind.value;
  }

  #select(item) {
    this.#selected = null;
    if (item?.layer.question) this.#draft.goTo(item.layer.question);
    this.#selected = item;
  }

  #place(point) {
    const { pen } = this;
    const [first, last] = [this.#corners[0], this.#corners.at(-1)];
    const isAt = (corner, reach) => corner && distance(corner, point) <= reach * this.#pixel;
    if (pen.kind.shape === "point") return this.#add(pen, [point]);
    if (isAt(last, SMALLEST) || (this.#corners.length >= 3 && isAt(first, REACH))) return this.finish();
    this.#corners.push(point);
    if (pen.kind.shape === "box" && first) this.#add(pen, this.#corners.splice(0));
  }

  #sketch({ layer, kind }, points, open) {
    const shape = { class: kind.value, shape: kind.shape, points: kind.shape === "box" ? extremes(points) : points };
    return { layer, shape, open };
  }

  /** How a drag from this point changes the shape: by a corner, by a new corner on a side, or as a whole. */
  #changeFrom(shape, from) {
    const corners = cornersOf(shape);
    const corner = nearest(corners, (each) => distance(each, from));
    const side = nearestSide(shape, from);
    const [atCorner, atSide] = [corner, side].map(({ gap }) => gap <= REACH * this.#pixel);
    const having = (points) => ({ ...shape, points });
    if (atCorner && shape.shape === "box") return (to) => having(extremes([corners[(corner.index + 2) % 4], to]));
    if (atCorner) return (to) => having(corners.with(corner.index, to));
    if (atSide && shape.shape === "outline") return (to) => having(corners.toSpliced(side.index + 1, 0, to));
    return (atSide || contains(shape, from)) && ((to) => this.#moved(shape, to[0] - from[0], to[1] - from[1]));
  }

  /** It stops at the picture's edge, whole. */
  #moved(shape, ...by) {
    const { left, top, right, bottom } = this.#crop;
    const [lowest, highest] = extremes(shape.points);
    const [dx, dy] = by.map((step, axis) => {
      const [before, after] = [[left, top][axis] - lowest[axis], [right, bottom][axis] - highest[axis]];
      return Math.min(Math.max(0, after), Math.max(Math.min(0, before), step));
    });
    return { ...shape, points: shape.points.map(([x, y]) => [x + dx, y + dy].map((value) => Number(value.toFixed(2)))) };
  }

  /** A drag's handler. It is called with no point if the drag is given up. */
  #following(itemAt, onFinished) {
    const draft = this.#draft;
    let begun = false;
    return (to, finished) => {
      const isLive = to && draft === this.#draft && (this.#dragged || !begun);
      const item = isLive ? itemAt(this.#crop.within(to)) : null;
      this.#dragged = finished ? null : item;
      if (item && finished) onFinished(item.shape);
      this.#listener.onChange({ onlySketch: begun && Boolean(this.#dragged) });
      begun = true;
    };
  }

  /** A slip of the hand, such as a box with no height, is no shape. */
  #isSound({ shape, points }) {
    if (shape === "point") return true;
    const [smaller, larger] = extent(points).sort((a, b) => a - b);
    return points.length >= (shape === "box" ? 2 : 3) && smaller > 0 && larger >= SMALLEST * this.#pixel;
  }

  #add(pen, points) {
    const { layer, shape } = this.#sketch(pen, points);
    if (this.#isSound(shape)) this.#write(layer, [...layer.read(this.#draft), shape]);
  }

  #keep({ layer, shape }) {
    const shapes = [...layer.read(this.#draft), shape];
    return this.#write(layer, shapes) ? { layer, shape, index: shapes.length - 1 } : null;
  }

  /** Put another shape, or none, in place of one of the draft's. It stays selected if it was. */
  #replace(item, shape) {
    const { layer, index } = item;
    if (shape && !this.#isSound(shape) && this.#isSound(item.shape)) return;
    const wasSelected = isAlike(item, this.#selected);
    this.#write(layer, layer.read(this.#draft).toSpliced(index, 1, ...(shape ? [shape] : [])));
    this.#selected = shape && wasSelected ? { layer, index, shape: layer.read(this.#draft)[index] } : null;
  }

  /** Says whether the shapes were within the limits. */
  #write(layer, shapes) {
    const problem = layer.excess(shapes);
    this.#listener.edit((draft) => (problem ? draft.refuse(problem) : layer.write(draft, shapes)));
    return !problem;
  }
}
