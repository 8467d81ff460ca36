// The calls that the workstation makes. Each is safe to repeat, so it is retried until the server answers.

import { Unreachable, call, exchange, pause } from "../client.js";

const UNREACHABLE = [502, 503, 504];
const SIGNED_OUT = [401, 403];
const RETRY_MS = 1500;
const PATIENCE_MS = { call: 40_000, picture: 180_000 };

export class Api {
  #project;
  #listener;
  #protocols = new Map();

  /** The listener has onConnection(isUp) and onSignedOut(). */
  constructor({ projectApi }, listener) {
    this.#project = new URL(projectApi, location.href);
    this.#listener = listener;
  }

  next(query) {
    return this.#call("queue/next/", query);
  }

  recent() {
    return this.#call("queue/recent/");
  }

  progress(stage) {
    return this.#call(`queue/progress/?stage=${stage}`);
  }

  async protocol(number) {
    if (!this.#protocols.has(number)) this.#protocols.set(number, await this.#call(`protocols/${number}/`));
    return this.#protocols.get(number);
  }

  /** The action is "grade", "amend" or "skip". */
  act(assignment, action, data) {
    return this.#call(`../../assignments/${assignment.id}/${action}/`, data);
  }

  /** A picture's bitmap, and its `edges` in the original's pixels: left, top, right and bottom. */
  async rendition(address, size) {
    const url = new URL(`${address}?size=${size}`, this.#project);
    const { body, headers } = await this.#retry((signal) => exchange(url, { signal }), PATIENCE_MS.picture);
    return { bitmap: await createImageBitmap(body), edges: headers.get("X-Crop").split(",").map(Number) };
  }

  #call(address, json) {
    return this.#retry((signal) => call(new URL(address, this.#project), { json, signal }), PATIENCE_MS.call);
  }

  async #retry(send, patience) {
    for (;;) {
      try {
        const reply = await send(AbortSignal.timeout(patience));
        this.#listener.onConnection(true);
        return reply;
      } catch (error) {
        const reached = !(error instanceof Unreachable || UNREACHABLE.includes(error.status));
        this.#listener.onConnection(reached);
        if (SIGNED_OUT.includes(error.status)) {
          this.#listener.onSignedOut();
          return new Promise(() => {}); // Signing in loads the page afresh.
        }
        if (reached) throw error;
      }
      await pause(RETRY_MS);
    }
  }
}
