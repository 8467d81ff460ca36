// The one way in which pages talk to the server. A page that sends anything has a `data-csrf` element.

const UNFINISHED = ["queued", "running"];
const MESSAGES = {
  401: "You have been signed out. Reload the page to sign in.",
  413: "The file is larger than this server takes.",
};

/** No whole reply arrived, so the request may or may not have taken effect. */
export class Unreachable extends Error {}

/** The server replied with an error status. `data` is the reply's JSON, or empty if it had none. */
export class Refused extends Error {
  constructor(status, data) {
    const faults = Object.entries(data).map(([field, problem]) => `${field}: ${problem}`).join("\n");
    super(MESSAGES[status] ?? data.detail ?? (faults || `The server could not do this (error ${status}).`));
    this.status = status;
    this.data = data;
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves to the reply's {body, headers}. A request with `json`, or with a FormData as `form`, is a POST. */
export async function exchange(address, { json, form, signal, method = json || form ? "POST" : "GET" } = {}) {
  const headers = {};
  if (method !== "GET") headers["X-CSRFToken"] = document.querySelector("[data-csrf]").dataset.csrf;
  if (json) headers["Content-Type"] = "application/json";
  let reply, body;
  try {
    reply = await fetch(address, { method, headers, signal, body: form ?? JSON.stringify(json) });
    body = await reply.blob();
  } catch (cause) {
    // A browser reports a file that it cannot read in the same way as a failed connection.
    const orFile = form ? ", or a file is a folder or has changed since you chose it" : "";
    throw new Unreachable(`The server cannot be reached${orFile}.`, { cause });
  }
  if (!reply.ok) throw new Refused(reply.status, (await parse(body)) ?? {});
  return { body, headers: reply.headers };
}

/** Like `exchange`, but resolves to the body alone, as a Blob. */
export const request = async (address, options) => (await exchange(address, options)).body;

/** Like `request`, but resolves to the reply's JSON, or to null if it has none. */
export const call = async (address, options) => parse(await request(address, options));

/** Asks for a job's state until the job has ended, and resolves to its last state. */
export async function watch(address, { everyMs, onProgress, signal }) {
  for (;;) {
    const state = await call(address, { signal });
    if (!UNFINISHED.includes(state.status)) return state;
    onProgress?.(state);
    await pause(everyMs);
  }
}

const parse = async (body) => (body.type === "application/json" ? JSON.parse(await body.text()) : null);
