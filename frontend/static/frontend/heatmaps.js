// Lays heatmaps over the picture in the closer look, and over links with `data-preview`.

import { call, watch } from "./client.js";

const POLL_MS = 700;

const dialog = document.querySelector("#closer");
const [method, version, target, status] = ["method", "version", "target", "status"].map((name) => document.querySelector(`#heat-${name}`));

let shown = null; // {link, layer}
let asking = new AbortController();

/** Asks for a heatmap, and resolves to its image once it has been drawn. */
async function heatmap(address, json, { signal, onProgress } = {}) {
  let state = await call(address, { json, signal });
  if (!state.picture) state = await watch(state.url, { everyMs: POLL_MS, onProgress, signal });
  if (!state.picture) throw new Error(`The heatmap could not be made. ${state.error}`);
  const image = Object.assign(new Image(), { src: state.picture, alt: "", className: "heat" });
  await image.decode();
  signal?.throwIfAborted();
  return { image, probability: state.probability };
}

/** Only a patch-level model has patch scores. Another model shows its own default instead. */
function offerMethods() {
  const offered = version.selectedOptions[0].dataset.methods.split(" ");
  for (const option of method.options) option.disabled = option.value !== "" && !offered.includes(option.value);
  if (method.selectedOptions[0].disabled) method.value = offered[0];
}

async function overlay() {
  offerMethods();
  asking.abort();
  const { signal } = (asking = new AbortController());
  shown.layer.querySelector(".heat")?.remove();
  status.textContent = "";
  if (!method.value) return;
  const fields = { photograph: shown.link.dataset.photograph, method: method.value, target: target.value };
  const onProgress = (job) => (status.textContent = job.status === "queued" ? "Waiting for a worker…" : "Working it out…");
  try {
    const { image, probability } = await heatmap(version.value, fields, { signal, onProgress });
    shown.layer.prepend(image);
    const key = method.value === "patch_scores" ? "Green is strong evidence, and a clear negative shows none." : "Green is the strongest evidence.";
    status.textContent = `${probability === null ? "" : `Probability ${probability.toFixed(2)}. `}${key}`;
  } catch (error) {
    if (!signal.aborted) status.textContent = error.message;
  }
}

/** One at a time, so that what is asked for in the viewer never waits behind a page of them. */
async function preview(links, address, fields) {
  for (const link of links) {
    const made = await heatmap(address, { ...fields, photograph: link.dataset.photograph }).catch(console.warn);
    if (made) link.append(made.image);
  }
}

dialog.addEventListener("picture", ({ detail }) => {
  shown = detail;
  overlay();
});
dialog.addEventListener("close", () => asking.abort());
for (const select of [method, version, target]) select.addEventListener("change", overlay);
preview(document.querySelectorAll("[data-preview]"), version.value, { target: target.value });
