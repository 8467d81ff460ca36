// Hands out tasks, {assignment, protocol, picture}, and keeps one ahead fetched and decoded.

import { loadPicture } from "./pictures.js";

// After this long the lease on the one ahead may have passed to somebody else, so ask again.
const TRUSTED_MS = 60_000;

export async function loadTask(api, assignment) {
  const [protocol, picture] = await Promise.all([
    api.protocol(assignment.protocol_version),
    loadPicture(api, assignment.picture),
  ]);
  return { assignment, protocol, picture };
}

export class Queue {
  #api;
  #wishes;
  #ahead = null;
  #askedAt = 0;

  /** `wishes` returns the stage, and whether to keep visits together. */
  constructor(api, wishes) {
    this.#api = api;
    this.#wishes = wishes;
  }

  /** The next task, or {reason} when there is none. Call it once the last is dealt with. */
  async take() {
    const ahead = await this.#ahead;
    this.#ahead = null;
    const trusted = ahead?.picture && Date.now() - this.#askedAt < TRUSTED_MS;
    const task = trusted ? ahead : await this.#claim({ spare: ahead });
    if (task !== ahead) ahead?.picture?.close();
    if (task.assignment) {
      this.#askedAt = Date.now();
      this.#ahead = this.#claim({ after: task.assignment.id });
    }
    return task;
  }

  async #claim({ after, spare }) {
    try {
      const reply = await this.#api.next({ ...this.#wishes(), after });
      // A lease that lapsed during an outage can come back under the id that is on screen.
      if (!reply.id || reply.id === after) return { reason: reply.reason };
      return spare?.picture && spare.assignment.id === reply.id ? spare : await loadTask(this.#api, reply);
    } catch (error) {
      return { reason: error.message };
    }
  }
}
