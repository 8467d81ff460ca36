// What can be drawn in: each question that takes shapes, and the marks that any grade may have.
//
// A layer has `classes`, reads its shapes from a grade or a draft, and writes them to a draft.

import { answersFrom, chosen } from "../protocol.js";
import { excess } from "./limits.js";

const COLOURS = 8; // As in shapes.css.

const rounded = (value, decimals) => Number(value.toFixed(decimals));

/** Converts between fractions of the picture on show, as {x, y}, and the original's pixels, as [x, y]. */
export class Crop {
  constructor([left, top, right, bottom]) {
    Object.assign(this, { left, top, right, bottom, width: right - left, height: bottom - top });
  }

  pixels({ x, y }) {
    return [this.left + x * this.width, this.top + y * this.height];
  }

  fractions([x, y]) {
    return { x: (x - this.left) / this.width, y: (y - this.top) / this.height };
  }

  /** The nearest point on the picture, to a tenth of a pixel. */
  within([x, y]) {
    const between = (value, low, high) => rounded(Math.min(high, Math.max(low, value)), 1);
    return [between(x, this.left, this.right), between(y, this.top, this.bottom)];
  }
}

/** The style of a class's shapes. No two of a protocol's first eight classes share one. */
export function colourOfClass({ questions }, kind) {
  return `class-${questions.flatMap(({ classes }) => classes ?? []).indexOf(kind) % COLOURS}`;
}

/** The marks come first. */
export function layersOf(protocol, crop) {
  return [marksLayer(crop), ...protocol.questions.filter(({ classes }) => classes).map(questionLayer)];
}

function questionLayer(question) {
  // An imported grade may have shapes of a class that the protocol has since dropped.
  const isOfAClass = (shape) => question.classes.some(({ value }) => value === shape.class);
  return {
    question,
    classes: question.classes,
    read: ({ answers }) => chosen(answersFrom(answers)[question.name]).filter(isOfAClass),
    excess: (shapes) => excess(shapes, "shapes"),
    write: (draft, shapes) => draft.draw(question, shapes),
  };
}

/** A mark is a point with no class. It is sent as fractions of the picture on show. */
function marksLayer(crop) {
  const asMark = ({ points }) => {
    const { x, y } = crop.fractions(points[0]);
    return { x: rounded(x, 6), y: rounded(y, 6) };
  };
  return {
    question: null,
    classes: [{ value: "", label: "Mark", shape: "point" }],
    read: ({ marks }) => marks.map((mark) => ({ class: "", shape: "point", points: [crop.pixels(mark)] })),
    excess: (shapes) => excess(shapes, "marks"),
    write: (draft, shapes) => draft.setMarks(shapes.map(asMark)),
  };
}
