// Which task is on screen, and what may be done with it. The page moves on only from here.

import { pause } from "../client.js";
import { Draft } from "./draft.js";
import { fullSummary, summary } from "./protocol.js";
import { loadTask, withdrawn } from "./queue.js";

const LOOK_AGAIN_MS = 4000;
// Answers that were already complete when a photograph appeared wait this long for an Enter.
const GLANCE_MS = 700;
const RETRY_PICTURE_MS = { first: 2000, most: 60_000 };
const GONE = [404, 409];
const AMENDING = `retiloop-amending-${location.pathname}`;

/** Frames are not drawn in a hidden tab. */
const tabInView = () => new Promise(requestAnimationFrame);

export class Session {
  /** "loading", "ready", "empty", or "broken" when the picture cannot be had. */
  state = "loading";
  /** What is on screen: a task, or {reason}. */
  task = {};
  draft = null;
  problem = "";
  stored = { count: 0, last: "" };
  skipped = 0;
  /** Awaited with the task whose grade was just stored, while its photograph is still on screen. */
  afterGrade = null;

  #api;
  #queue;
  #screen;
  #queued = {};
  #amendment = null;
  #paintedAt = 0;
  #clockStart = null;
  #retryTimer;

  /** The screen has show(task), which resolves once it is painted, and update(). */
  constructor(api, queue, screen) {
    this.#api = api;
    this.#queue = queue;
    this.#screen = screen;
    document.addEventListener("visibilitychange", () => this.#clock());
  }

  get amending() {
    return this.task === this.#amendment;
  }

  /** Whether the person may turn to another photograph now. */
  get idle() {
    return this.state !== "loading" && !this.amending;
  }

  /** Begin with the amendment that a reload or a new sign-in broke off, if there is one. */
  async start() {
    const id = sessionStorage.getItem(AMENDING);
    if (id) {
      const assignment = await this.#amendable(id);
      sessionStorage.removeItem(AMENDING);
      if (assignment) await this.#beginAmendment(assignment);
      else this.report("Your amendment was not stored, since that grade can no longer be amended.");
    }
    await this.#moveOn();
  }

  /** The assignment with its stored grade, if it has one that can still be amended. */
  async #amendable(id) {
    const recent = await this.#api.recent().catch(() => []);
    return recent.find((each) => each.id === id);
  }

  async #moveOn() {
    for (;;) {
      const done = this.#queued;
      this.#queued = await this.#queue.take();
      if (!this.#amendment) await this.#present(this.#queued);
      done.picture?.close();
      if (this.#queued.assignment) return;
      await pause(LOOK_AGAIN_MS);
      await tabInView();
    }
  }

  async submit() {
    const { draft } = this;
    if (this.state !== "ready") return;
    if (!draft.touched && performance.now() - this.#paintedAt < GLANCE_MS) return;
    if (draft.missing.length) return draft.goTo(draft.missing[0]);
    await this.#send(this.amending ? "amend" : "grade", draft, () => {
      const count = this.stored.count + (this.amending ? 0 : 1);
      this.stored = { count, last: summary(draft.protocol, draft.answers) };
    });
  }

  async skip(why) {
    if (this.idle && this.draft) await this.#send("skip", why, () => this.skipped++);
  }

  async amend(assignment) {
    if (this.idle) await this.#beginAmendment(assignment);
  }

  async #beginAmendment(assignment) {
    sessionStorage.setItem(AMENDING, assignment.id);
    this.#amendment = {}; // Until it has loaded, this keeps the queue's arrivals off the screen.
    this.#enter("loading", "");
    this.#amendment = await loadTask(this.#api, assignment);
    await this.#present(this.#amendment);
  }

  async cancelAmendment() {
    this.report("");
    await this.#endAmendment();
  }

  async #endAmendment() {
    const { picture } = this.#amendment;
    this.draft.discard();
    sessionStorage.removeItem(AMENDING);
    this.#amendment = null;
    await this.#present(this.#queued);
    picture?.close();
  }

  async retryPicture() {
    const { task } = this;
    const stillBroken = () => this.task === task && this.state === "broken";
    if (!stillBroken()) return;
    if (withdrawn(task) && !this.amending) {
      this.#enter("loading", "");
      return this.#moveOn();
    }
    const loaded = await loadTask(this.#api, task.assignment);
    if (!stillBroken()) return loaded.picture?.close();
    Object.assign(task, loaded);
    if (task.picture) await this.#present(task);
    else this.#screen.update();
  }

  #keepRetrying(wait = RETRY_PICTURE_MS.first) {
    clearTimeout(this.#retryTimer);
    if (!this.task.failure || withdrawn(this.task)) return;
    this.#retryTimer = setTimeout(async () => {
      await this.retryPicture();
      this.#keepRetrying(Math.min(2 * wait, RETRY_PICTURE_MS.most));
    }, wait);
  }

  report(problem) {
    this.#enter(this.state, problem);
  }

  async #send(action, data, onStored) {
    const { state } = this;
    this.#enter("loading", "");
    try {
      await this.#api.act(this.task.assignment, action, data);
      onStored?.();
      if (action === "grade") await this.afterGrade?.(this.task);
    } catch (error) {
      if (!GONE.includes(error.status)) return this.#enter(state, `Not stored. ${error.message}`);
      const graded = action === "grade" && (await this.#amendable(this.task.assignment.id));
      if (graded) return this.#continueAsAmendment(graded);
      const why = error.status === 409 ? error.message : "It is no longer yours to read, so nothing was stored.";
      const given = action === "skip" ? "" : ` You gave: ${fullSummary(this.draft.protocol, this.draft)}`;
      this.report(`About the last photograph: ${why}${given}`);
    }
    if (this.amending) return this.#endAmendment();
    this.draft.discard();
    await this.#moveOn();
  }

  /** Another tab stored a grade first. This tab's draft stays on screen, and may replace it. */
  async #continueAsAmendment(assignment) {
    sessionStorage.setItem(AMENDING, assignment.id);
    this.#amendment = { ...this.#queued, assignment };
    this.#queued = {};
    const stored = fullSummary(this.draft.protocol, assignment.grade);
    this.report(
      "Not stored yet: you have already graded this photograph, perhaps in another tab. " +
        `Submit to replace that grade with this one, or Cancel to keep it. It says: ${stored}`,
    );
    await this.#present(this.#amendment);
    await this.#moveOn();
  }

  async #present(task) {
    // The clock is not read here: whatever was on screen has been left, and its draft may be gone.
    this.#clockStart = null;
    this.task = task;
    this.draft = task.assignment ? new Draft(task, () => this.#screen.update()) : null;
    const painted = this.#screen.show(task);
    this.#keepRetrying();
    if (!task.assignment) return this.#enter("empty");
    this.#enter("loading");
    await painted;
    this.#paintedAt = performance.now();
    this.#enter(task.picture ? "ready" : "broken");
  }

  #enter(state, problem = this.problem) {
    Object.assign(this, { state, problem });
    this.#clock();
    this.#screen.update();
  }

  /** Count the time for which a photograph was both ready and in view. */
  #clock() {
    const now = performance.now();
    if (this.#clockStart !== null) this.draft.addSeconds((now - this.#clockStart) / 1000);
    this.#clockStart = this.state === "ready" && !document.hidden ? now : null;
  }
}
