// Hands out tasks, {assignment, protocol, picture}, and keeps one ahead fetched and decoded.
// A task whose picture could not be had has a `failure` in its place.

import { loadFields } from "./pictures.js";

// After this long the lease on the one ahead may have passed to somebody else, so ask again.
const TRUSTED_MS = 60_000;
// If the disk is at fault and not one file, going on would withdraw the whole queue.
const MOST_WITHDRAWN_IN_A_ROW = 3;

/** A server that finds a picture's file missing or damaged takes the photograph out of the queue. */
export const withdrawn = (task) => task.failure?.status === 409;

export async function loadTask(api, assignment) {
  const [protocol, loaded] = await Promise.all([
    api.protocol(assignment.protocol_version),
    loadFields(api, assignment).then(
      (picture) => ({ picture, failure: null }),
      (failure) => ({ picture: null, failure }),
    ),
  ]);
  return { assignment, protocol, ...loaded };
}

export class Queue {
  #api;
  #options;
  #onWithdrawn;
  #ahead = null;
  #askedAt = 0;

  /** `options` returns the stage, and whether to keep visits together. `onWithdrawn` is told why. */
  constructor(api, options, onWithdrawn) {
    this.#api = api;
    this.#options = options;
    this.#onWithdrawn = onWithdrawn;
  }

  /** The next task, or {reason} when there is none. Call it once the last is dealt with. */
  async take() {
    const ahead = await this.#ahead;
    this.#ahead = null;
    const trusted = ahead?.picture && Date.now() - this.#askedAt < TRUSTED_MS;
    let task = trusted ? ahead : await this.#claim({ spare: ahead });
    for (let count = 1; withdrawn(task) && count < MOST_WITHDRAWN_IN_A_ROW; count++) {
      this.#onWithdrawn(task.failure.message);
      task = await this.#claim({});
    }
    if (task !== ahead) ahead?.picture?.close();
    if (task.assignment && !withdrawn(task)) {
      this.#askedAt = Date.now();
      this.#ahead = this.#claim({ after: task.assignment.id });
    }
    return task;
  }

  async #claim({ after, spare }) {
    try {
      const reply = await this.#api.next({ ...this.#options(), after });
      // A lease that lapsed during an outage can come back under the id that is on screen.
      if (!reply.id || reply.id === after) return { reason: reply.reason };
      return spare?.picture && spare.assignment.id === reply.id ? spare : await loadTask(this.#api, reply);
    } catch (error) {
      return { reason: error.message };
    }
  }
}
