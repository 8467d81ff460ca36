// The calls that the workstation makes. Each is safe to repeat, so each outlasts an outage.

const UNREACHABLE = [502, 503, 504];
const SIGNED_OUT = [401, 403];
const RETRY_MS = 1500;
const PATIENCE_MS = { call: 40_000, picture: 180_000 };

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Refused extends Error {
  constructor(status, detail = `The server could not do this (error ${status}).`) {
    super(detail);
    this.status = status;
  }
}

export class Api {
  #project;
  #csrf;
  #listener;
  #protocols = new Map();

  /** The listener has onConnection(isUp) and onSignedOut(). */
  constructor({ projectApi, csrf }, listener) {
    this.#project = new URL(projectApi, location.href);
    this.#csrf = csrf;
    this.#listener = listener;
  }

  next(wishes) {
    return this.#call("queue/next/", wishes);
  }

  recent() {
    return this.#call("queue/recent/");
  }

  async protocol(number) {
    if (!this.#protocols.has(number)) this.#protocols.set(number, await this.#call(`protocols/${number}/`));
    return this.#protocols.get(number);
  }

  /** The action is "grade", "amend" or "skip". */
  act(assignment, action, data) {
    return this.#call(`../../assignments/${assignment.id}/${action}/`, data);
  }

  async bitmap(address, size) {
    return createImageBitmap(await this.#fetch(`${address}?size=${size}`, {}, PATIENCE_MS.picture));
  }

  async #call(address, data) {
    const headers = { "Content-Type": "application/json", "X-CSRFToken": this.#csrf };
    const options = data && { method: "POST", headers, body: JSON.stringify(data) };
    return parse(await this.#fetch(address, options, PATIENCE_MS.call));
  }

  async #fetch(address, options, patience) {
    for (;;) {
      const reply = await attempt(new URL(address, this.#project), options, patience);
      const reached = reply !== null && !UNREACHABLE.includes(reply.status);
      this.#listener.onConnection(reached);
      if (!reached) {
        await pause(RETRY_MS);
      } else if (SIGNED_OUT.includes(reply.status)) {
        this.#listener.onSignedOut();
        return new Promise(() => {}); // Signing in loads the page afresh.
      } else if (reply.status >= 400) {
        throw new Refused(reply.status, (await parse(reply.body))?.detail);
      } else {
        return reply.body;
      }
    }
  }
}

/** The whole reply, or null if the connection failed at any point. */
async function attempt(url, options, patience) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(patience) });
    return { status: response.status, body: await response.blob() };
  } catch {
    return null;
  }
}

const parse = async (body) => (body.type === "application/json" ? JSON.parse(await body.text()) : null);
