// The calls that the import page makes.

const POLL_MS = 400;
const PAGE = 5000;

const { imports, photographs, csrf } = document.getElementById("import").dataset;

/** The server understood, and said no. Any other error means that it could not be asked. */
export class Refused extends Error {}

export const create = (fields) => call(imports, "POST", fields);
export const run = (id, fields) => call(`${imports}${id}/run/`, "POST", fields);
export const discard = (id) => call(`${imports}${id}/`, "DELETE");
export const upload = (fields) => call(photographs, "POST", fields);
export const results = (id, query) => call(`${imports}${id}/results/?${new URLSearchParams(query)}`);

export async function allResults(id) {
  const found = [];
  for (;;) {
    const page = await results(id, { offset: found.length, limit: PAGE });
    found.push(...page.results);
    if (!page.next) return found;
  }
}

/** Resolves to the import once its job has ended. */
export async function watch(id, onProgress) {
  for (;;) {
    const state = await call(`${imports}${id}/`);
    if (!["queued", "running"].includes(state.status)) return state;
    onProgress(state);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

async function call(address, method = "GET", fields = undefined) {
  const body = fields && new FormData();
  for (const [name, value] of Object.entries(fields ?? {})) {
    if (value !== undefined) body.append(name, value);
  }
  const reply = await fetch(address, { method, body, headers: { "X-CSRFToken": csrf } }).catch(() => {
    throw new Error("The server cannot be reached, or a file has changed since you chose it.");
  });
  const data = await reply.json().catch(() => ({}));
  if (reply.ok) return data;
  if (reply.status === 413) throw new Refused("The file is larger than this server takes.");
  if (reply.status === 401) throw new Error("You have been signed out. Reload the page to sign in.");
  const faults = Object.entries(data).map(([field, problem]) => `${field}: ${problem}`);
  const message = data.detail ?? (faults.join("\n") || `The server could not do this (error ${reply.status}).`);
  throw reply.status === 400 ? new Refused(message) : new Error(message);
}
