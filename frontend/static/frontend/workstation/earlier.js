// The eye's earlier visits, in a second viewer beside the first, which it zooms and pans with.

import { buttonFor, find, say } from "./dom.js";
import { loadPicture, nameOf } from "./pictures.js";
import { Viewer } from "./viewer/viewer.js";

const CLOSED = "retiloop-earlier-closed";

function interval(months) {
  if (months === 0) return "Under a month";
  const [count, unit] = months >= 24 ? [Math.round(months / 6) / 2, "year"] : [months, "month"];
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

export class Earlier {
  #api;
  #viewer = new Viewer(find("#earlier-viewer"));
  #main;
  #isOpen = localStorage.getItem(CLOSED) !== "true";
  /** The latest visit first. Each gets its `loading` picture when it is first shown. */
  #entries = [];
  #wanted = null;
  #field;

  constructor(api, main) {
    this.#api = api;
    this.#main = main;
    main.link(this.#viewer);
  }

  show({ assignment, picture }) {
    this.#viewer.show(null, this.#main.view);
    for (const { loading } of this.#entries) loading?.then((each) => each?.close());
    this.#entries = picture ? (assignment.earlier ?? []).map((each) => ({ ...each })) : [];
    this.#field = assignment?.field;
    Object.assign(buttonFor("earlier"), { hidden: !assignment?.earlier, disabled: !this.#entries.length });
    this.#select(this.#likeField(this.#entries[0]));
  }

  /** The first viewer has turned to this field of the eye, so show the same one if the visit has it. */
  follow(field) {
    if (field === this.#field) return;
    this.#field = field;
    this.#select(this.#likeField(this.#wanted));
  }

  toggle() {
    if (!this.#wanted) return;
    this.#isOpen = !this.#isOpen;
    localStorage.setItem(CLOSED, !this.#isOpen);
    this.#select(this.#wanted);
  }

  /** One picture further back, or with -1 one less far. */
  step(by) {
    if (!this.#isOpen) return this.toggle();
    const entry = this.#entries[this.#entries.indexOf(this.#wanted) + by];
    if (entry) this.#select(entry);
  }

  #likeField(entry) {
    const isLike = ({ months_before, field }) => months_before === entry.months_before && field === this.#field;
    return this.#entries.find(isLike) ?? entry;
  }

  async #select(entry) {
    this.#wanted = entry;
    const isShown = Boolean(entry) && this.#isOpen;
    find("#earlier").hidden = !isShown;
    buttonFor("earlier").ariaPressed = isShown;
    if (!isShown) return;
    const [place, { length }] = [this.#entries.indexOf(entry), this.#entries];
    const name = `${interval(entry.months_before)} earlier`;
    say(find("#earlier b"), name);
    const caption = (...more) => say(find("#earlier small"), [nameOf(entry), ...more].filter(Boolean).join(" · "));
    caption("Loading…");
    buttonFor("newer").disabled = place === 0;
    buttonFor("older").disabled = place === length - 1;
    this.#viewer.show(null, this.#main.view);
    entry.loading ??= loadPicture(this.#api, entry.picture).catch(console.warn);
    const picture = await entry.loading;
    if (!picture) entry.loading = null;
    if (entry !== this.#wanted) return;
    caption(picture ? length > 1 && `${place + 1} of ${length}` : "Could not be loaded");
    this.#viewer.show(picture, this.#main.view);
  }
}
