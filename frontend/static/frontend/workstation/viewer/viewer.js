// Shows one picture, with zoom, pan and filters. It knows nothing of grading or of the API.
//
// A picture is {bitmap, sharper?}, where sharper() promises the same rectangle at full resolution.
// Its bitmaps stay the caller's to close. A point is {x, y}, as fractions of the picture.

import { enhanced } from "./enhance.js";
import { followGestures } from "./gestures.js";

export const AS_TAKEN = Object.freeze({ redFree: false, enhance: false, brightness: 1, contrast: 1 });

// A view's x and y are the offset of the picture's centre, in fitted widths and heights.
const FITTED = Object.freeze({ zoom: 1, x: 0, y: 0 });
const MAX_ZOOM = 16;
const GLIDE_MS = 45;
const SHARPEN_AGAIN_MS = 2000;
const GREEN_IN_GREY = 0.7152;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** The view of the same part of the retina in the other eye. */
export const mirrored = (view) => ({ ...view, x: -view.x });

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Sends "change" after each drawing, and "tap" and "hover" with the point as their detail. */
export class Viewer extends EventTarget {
  /** Lies exactly over the picture, so that what is placed in it by percentages follows the view. */
  layer = Object.assign(document.createElement("div"), { className: "layer" });
  /** Given where a drag begins, it may return a function of (to, finished), which then follows it in place of a pan. */
  onDrag = () => null;
  look = AS_TAKEN;

  #element;
  #canvas = document.createElement("canvas");
  #shown = null;
  #view = FITTED;
  #goal = FITTED;
  #frame = null;
  #linked = null;

  constructor(element) {
    super();
    this.#element = element;
    element.classList.add("viewer");
    element.append(this.#canvas, this.layer);
    new ResizeObserver(() => this.#draw()).observe(element);
    followGestures(element, this);
  }

  /** Resolves once the frame with the new pixels has been painted. Null shows nothing. */
  show(picture, view = FITTED) {
    this.#shown?.enhanced.forEach((bitmap) => bitmap?.close());
    this.#shown = picture && { picture, enhanced: new Map(), failures: 0 };
    this.#view = this.#goal = view;
    this.#linked?.#aim(view, false);
    this.#draw();
    return new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  }

  /** From now on the two have one zoom, pan and look, whichever of them is moved. */
  link(other) {
    this.#linked = other;
    other.#linked = this;
  }

  adjust(changes) {
    const look = { ...this.look, ...changes };
    for (const viewer of [this, this.#linked].filter(Boolean)) {
      viewer.look = look;
      viewer.#drawSoon();
    }
  }

  /** The zoom and the pan, once any glide has ended, as `show` takes them. */
  get view() {
    return this.#goal;
  }

  get zoom() {
    return this.#view.zoom;
  }

  /** Whether fewer pixels are on show than the zoom calls for, until the full picture arrives. */
  get coarse() {
    return Boolean(this.#shown?.sharpening && !this.#shown.full);
  }

  /** The point in the middle of the window, once any glide has ended. */
  get centre() {
    const { zoom, x, y } = this.#goal;
    return { x: 0.5 - x / zoom, y: 0.5 - y / zoom };
  }

  fit() {
    this.#go(FITTED, true);
  }

  /** Zoom, keeping the point `about` where it is. */
  zoomBy(factor, { about = this.centre, glide = true } = {}) {
    const { zoom, x, y } = this.#goal;
    const gain = clamp(zoom * factor, 1, MAX_ZOOM) - zoom;
    this.#go({ zoom: zoom + gain, x: x - (about.x - 0.5) * gain, y: y - (about.y - 0.5) * gain }, glide);
  }

  /** Move the picture by so many CSS pixels. */
  panBy(right, down, { glide = true } = {}) {
    if (!this.#shown) return;
    const { zoom, x, y } = this.#goal;
    const { width, height } = this.#box(FITTED);
    this.#go({ zoom, x: x + right / width, y: y + down / height }, glide);
  }

  centreOn({ x, y }) {
    const { zoom } = this.#goal;
    this.#go({ zoom, x: (0.5 - x) * zoom, y: (0.5 - y) * zoom }, true);
  }

  /** Pan to a point if it has left the window. */
  keepInView(point) {
    const { left, top, width, height } = this.#box(this.#goal);
    const [x, y] = [left + point.x * width, top + point.y * height];
    if (x < 0 || y < 0 || x > this.#element.clientWidth || y > this.#element.clientHeight) this.centreOn(point);
  }

  pointAt({ clientX, clientY }) {
    if (!this.#shown) return this.centre;
    const { left, top, width, height } = this.#box(this.#view);
    const origin = this.#element.getBoundingClientRect();
    return { x: (clientX - origin.left - left) / width, y: (clientY - origin.top - top) / height };
  }

  #go({ zoom, x, y }, glide) {
    // The slack lets the periphery be brought away from the window's edge.
    const reach = (zoom - 1) / 2 + Math.min(zoom - 1, 1) / 3;
    this.#aim({ zoom, x: clamp(x, -reach, reach), y: clamp(y, -reach, reach) }, glide);
    this.#linked?.#aim(this.#goal, glide);
  }

  #aim(goal, glide) {
    this.#goal = goal;
    if (!glide || stillness.matches) this.#view = this.#goal;
    this.#drawSoon();
  }

  #drawSoon(since = performance.now()) {
    this.#frame ??= requestAnimationFrame(() => {
      const [view, goal, now] = [this.#view, this.#goal, performance.now()];
      const left = Math.exp((since - now) / GLIDE_MS);
      const gaps = Object.keys(goal).map((key) => [key, (view[key] - goal[key]) * left]);
      const arrived = gaps.every(([, gap]) => Math.abs(gap) < 0.001);
      this.#view = arrived ? goal : Object.fromEntries(gaps.map(([key, gap]) => [key, goal[key] + gap]));
      this.#frame = null;
      this.#draw();
      if (!arrived) this.#drawSoon(now);
    });
  }

  /** Where the picture lies in the element, in CSS pixels. */
  #box({ zoom, x, y }) {
    const { clientWidth, clientHeight } = this.#element;
    const { bitmap } = this.#shown.picture;
    const scale = Math.min(clientWidth / bitmap.width, clientHeight / bitmap.height);
    const [width, height] = [bitmap.width * scale, bitmap.height * scale];
    return {
      left: clientWidth / 2 + (x - zoom / 2) * width,
      top: clientHeight / 2 + (y - zoom / 2) * height,
      width: width * zoom,
      height: height * zoom,
    };
  }

  #draw() {
    const canvas = this.#canvas;
    const width = Math.round(this.#element.clientWidth * devicePixelRatio);
    const height = Math.round(this.#element.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d", { alpha: false });
    context.clearRect(0, 0, width, height);
    this.layer.hidden = !this.#shown;
    if (this.#shown && width) {
      const box = this.#box(this.#view);
      for (const [side, pixels] of Object.entries(box)) this.layer.style[side] = `${pixels}px`;
      const place = Object.values(box).map((pixels) => pixels * devicePixelRatio);
      context.imageSmoothingQuality = "high";
      context.drawImage(this.#bitmapFor(box.width * devicePixelRatio), ...place);
      this.#filter(context);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Red-free is the green channel alone, as grey. Safari has no filters inside a canvas. */
  #filter(context) {
    const { redFree, brightness, contrast } = this.look;
    if (redFree) {
      context.save();
      Object.assign(context, { globalCompositeOperation: "multiply", fillStyle: "#0f0" });
      context.fillRect(0, 0, context.canvas.width, context.canvas.height);
      context.restore();
    }
    const filters = [
      redFree && `grayscale(1) brightness(${1 / GREEN_IN_GREY})`,
      brightness !== 1 && `brightness(${brightness})`,
      contrast !== 1 && `contrast(${contrast})`,
    ];
    this.#canvas.style.filter = filters.filter(Boolean).join(" ");
  }

  async #sharpen(shown) {
    try {
      shown.full = await shown.picture.sharper();
    } catch {
      await new Promise((resolve) => setTimeout(resolve, ++shown.failures * SHARPEN_AGAIN_MS));
      shown.sharpening = null;
    }
    this.#drawSoon();
  }

  /** The best bitmap at hand for this many pixels across. A better one is sent for. */
  #bitmapFor(width) {
    const shown = this.#shown;
    const { bitmap, sharper } = shown.picture;
    const magnified = width > bitmap.width;
    if (magnified && sharper) shown.sharpening ??= this.#sharpen(shown);
    const best = (magnified && shown.full) || bitmap;
    if (!this.look.enhance) return best;
    if (!shown.enhanced.has(best)) {
      shown.enhanced.set(best, null);
      enhanced(best).then((result) => {
        if (shown !== this.#shown) return result.close();
        shown.enhanced.set(best, result);
        this.#drawSoon();
      });
    }
    return shown.enhanced.get(best) ?? shown.enhanced.get(bitmap) ?? best;
  }
}
