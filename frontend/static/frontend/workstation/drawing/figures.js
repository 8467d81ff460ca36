// The elements that show shapes in the viewer's layer. Lines keep their width at every zoom.

import { colourOf, letterOf } from "../comparison.js";
import { make } from "../dom.js";
import { cornersOf, extremes, nearest } from "./geometry.js";
import { colourOfClass } from "./layers.js";

const MOST_HANDLES = 200;

/** A round element centred on a point of the picture. Its diameter is a fraction of the picture's width. */
export function placed(className, { x, y }, diameter, ...children) {
  const element = make("div", { className }, ...children);
  Object.assign(element.style, { left: `${x * 100}%`, top: `${y * 100}%` });
  if (diameter) element.style.width = `${diameter * 100}%`;
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Each grader's letter has a side of its own, as in stage.css, since their shapes often coincide. */
function cornerFor(reader, corners) {
  const [right, down] = [[1, -1], [-1, -1], [1, 1]][reader % 3];
  return nearest(corners, ([x, y]) => -(right * x + down * y)).item;
}

/**
 * An item is {layer, shape}, with a `reader` if it is a grader's. It may be `selected`, or `open`
 * while its corners are being placed.
 */
export function figuresOf(items, protocol, crop) {
  const [lines, dots] = [[], []];
  const at = (className, point, ...children) => dots.push(placed(className, crop.fractions(point), null, ...children));
  for (const { layer, shape, reader, kept, shared, selected, open } of items) {
    const kind = layer.classes.find(({ value }) => value === shape.class);
    const isOwn = reader === undefined;
    const look = [
      layer.question ? `shape ${colourOfClass(protocol, kind)}` : "mark",
      isOwn ? "own" : `dashed ${colourOf(reader)}`,
      kept ? "kept" : "",
      selected ? "selected" : "",
    ].join(" ");
    const letter = !isOwn && !(kept && shared) && letterOf(reader);
    const corners = cornersOf(shape);
    const [topLeft] = extremes(corners);
    if (shape.shape === "point") {
      at(look, corners[0], letter);
    } else {
      lines.push(svg(open && shape.shape === "outline" ? "polyline" : "polygon", { class: look, points: corners.join(" ") }));
      if (letter) at(`lettered ${colourOf(reader)}`, cornerFor(reader, corners), letter);
      const hasHandles = ((selected && isOwn) || open === "placing") && corners.length <= MOST_HANDLES;
      for (const corner of hasHandles ? corners : []) at("handle", corner);
    }
    if (selected) at("caption", topLeft, make("span", {}, kind.label));
  }
  const viewBox = [crop.left, crop.top, crop.width, crop.height].join(" ");
  return [svg("svg", { class: "shapes", viewBox, preserveAspectRatio: "none" }, ...lines), ...dots];
}
