// How many this person has read today, and how many are left. Between two looks the page counts on.

import { find, say } from "./dom.js";

const TRUSTED_MS = 30_000;

export class Count {
  #fetch;
  #known = null;
  #askedAt = -Infinity;
  #sent = { graded: 0, skipped: 0 };
  #wasEmpty = false;

  /** `fetch` promises {today, left}. */
  constructor(fetch) {
    this.#fetch = fetch;
  }

  /** Called when a task comes on screen, with how many this page has graded and skipped so far. */
  async show({ assignment }, sent) {
    const isEmpty = !assignment;
    const isStale = Date.now() - this.#askedAt > TRUSTED_MS || isEmpty !== this.#wasEmpty;
    [this.#sent, this.#wasEmpty] = [sent, isEmpty];
    this.#say();
    if (!isStale) return;
    this.#askedAt = Date.now();
    const reply = await this.#fetch().catch(console.warn);
    // A grade that was stored meanwhile may or may not be in the reply.
    if (this.#sent.graded !== sent.graded) this.#askedAt = -Infinity;
    else if (reply) this.#known = { ...reply, ...sent };
    this.#say();
  }

  #say() {
    if (!this.#known) return;
    const [graded, skipped] = ["graded", "skipped"].map((key) => this.#sent[key] - this.#known[key]);
    const { today, left } = this.#known;
    const rest = left === null ? "" : ` · ${Math.max(left - graded - skipped, this.#wasEmpty ? 0 : 1).toLocaleString()} left`;
    say(find("#count"), `${(today + graded).toLocaleString()} today${rest}`);
  }
}
