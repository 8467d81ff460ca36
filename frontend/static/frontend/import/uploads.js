// Sending loose files one by one, each with the details that the preview found for it.

import * as api from "./api.js";

// Enough to keep the server's cores busy, and few enough to leave it time for graders.
const AT_ONCE = 3;
const FAULT_OF_THE_FILE = [400, 413];

/** Rewrites each ready result with what became of its file. Throws if the server goes away. */
export async function send(results, { files, within, key }, signal, onProgress) {
  const ready = results.filter((result) => result.outcome === "ready");
  const waiting = ready.values();
  const revisions = new Map(); // A later file can cause an earlier one to be set aside.
  let done = 0;

  async function lane() {
    for (const result of waiting) {
      if (signal.aborted) return;
      const { outcome, message, revised = [] } = await sendOne(result, files.get(result.name), within, key);
      Object.assign(result, { outcome, message });
      for (const { name, outcome, message } of revised) revisions.set(name, { outcome, message });
      onProgress(++done, ready.length);
    }
  }

  const lanes = await Promise.allSettled(Array.from({ length: AT_ONCE }, lane));
  for (const result of results) Object.assign(result, revisions.get(result.name));
  const broken = lanes.find(({ status }) => status === "rejected");
  if (broken) throw broken.reason;
}

async function sendOne({ name, details, attributes, answers }, file, within, key) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    return { outcome: "failed", message: "cannot be read from this computer" };
  }
  try {
    // The preview has already weighed these details against the file's tags.
    const fields = { ...details, attributes: JSON.stringify(attributes), override_tags: true };
    fields.answers = JSON.stringify(answers);
    return await api.upload({ ...fields, name, within, file, import_key: key });
  } catch (error) {
    if (!FAULT_OF_THE_FILE.includes(error.status)) throw error;
    return { outcome: "failed", message: error.message.replace(`${name} `, "") };
  }
}
