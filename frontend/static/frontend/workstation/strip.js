// The visit's photographs. The first is being graded, or an eye's first few; the others are only to look at.

import { find, make } from "./dom.js";
import { loadPicture, nameOf, thumbnailOf } from "./pictures.js";
import { mirrored } from "./viewer/viewer.js";

export class Strip {
  #api;
  #viewer;
  #listener;
  #entries = [];
  #wanted = null;
  #inViewer = null;
  #painted = null;

  /** The listener has onChange() and onProblem(text). */
  constructor(api, viewer, listener) {
    this.#api = api;
    this.#viewer = viewer;
    this.#listener = listener;
  }

  /** True from when another photograph is asked for until a graded one is painted again. */
  get comparing() {
    return [this.#wanted, this.#painted].some((entry) => entry && !entry.isGraded);
  }

  /** The graded field that is on show, as {field, picture}, unless that is the first. */
  get otherField() {
    return this.#wanted?.isGraded && this.#wanted !== this.#entries[0] ? this.#wanted : null;
  }

  /** The index of a graded field that has not been on show yet, or 0. */
  get unseen() {
    return Math.max(0, this.#entries.findIndex(({ isGraded, isSeen }) => isGraded && !isSeen));
  }

  show({ assignment, picture }) {
    for (const entry of this.#entries) if (!entry.isGraded) entry.picture?.then((each) => each?.close());
    const graded = picture ? [picture, ...picture.otherFields] : [];
    const others = picture ? [...(assignment.other_fields ?? []), ...assignment.visit] : [];
    const photographs = others.length ? [assignment, ...others] : [];
    this.#entries = photographs.map((photograph, index) => {
      const name = nameOf(photograph) || `Photograph ${index + 1}`;
      const isGraded = index < graded.length;
      const button = make(
        "button",
        { className: isGraded ? "graded" : "", onclick: () => this.select(index) },
        thumbnailOf(photograph),
        isGraded && make("b", {}, "To grade"),
        name.split(", ").map((part) => make("span", {}, part)),
      );
      const { eye, field, picture: address } = photograph;
      const isSeen = index === 0 || Boolean(assignment.grade);
      return { name, eye, field, button, address, isGraded, isSeen, picture: graded[index], failed: false };
    });
    this.#wanted = this.#inViewer = this.#painted = this.#entries[0];
    find("#strip").replaceChildren(...this.#entries.map(({ button }) => button));
    find("#strip").hidden = this.#entries.length === 0;
    this.#label();
  }

  step(by) {
    const { length } = this.#entries;
    if (length) this.select((this.#entries.indexOf(this.#wanted) + by + length) % length);
  }

  async select(index) {
    const entry = this.#entries[index];
    if (entry === this.#wanted && !entry.failed) return;
    this.#wanted = entry;
    this.#listener.onChange();
    entry.picture ??= loadPicture(this.#api, entry.address).catch(console.warn);
    const picture = await entry.picture;
    if (!picture) entry.picture = null;
    if (entry !== this.#wanted) return;
    if (!picture) this.#listener.onProblem(`${entry.name} could not be loaded. Choose it to try again.`);
    else if (entry.failed) this.#listener.onProblem("");
    entry.failed = !picture;
    this.#rememberView();
    this.#inViewer = entry;
    const painted = this.#viewer.show(picture, entry.view);
    this.#label();
    entry.button.scrollIntoView({ block: "nearest", inline: "nearest" });
    await painted;
    if (entry !== this.#wanted) return;
    this.#painted = entry;
    entry.isSeen = true;
    this.#listener.onChange();
  }

  /** Each photograph keeps its zoom and pan. When the first one's change, those for comparison follow. */
  #rememberView() {
    const [graded, ...others] = this.#entries;
    const { view } = this.#viewer;
    if (this.#inViewer === graded && view !== graded.view) {
      const isFellow = ({ eye }) => eye && graded.eye && eye !== graded.eye;
      for (const other of others) if (!other.isGraded) other.view = isFellow(other) ? mirrored(view) : view;
    }
    this.#inViewer.view = view;
  }

  /** Called with each change of pixels, so that the label never names the wrong photograph. */
  #label() {
    for (const entry of this.#entries) entry.button.ariaPressed = entry === this.#wanted;
    find("#comparing").hidden = this.#wanted?.isGraded ?? true;
    find("#comparing b").textContent = this.#wanted?.name ?? "";
  }
}
