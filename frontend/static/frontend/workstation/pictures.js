// Pictures for the viewer. The browser may not cache them, so they are held here until closed.

import { make } from "./dom.js";
import { Crop } from "./drawing/layers.js";

const SCREEN_SIDE = 1600; // As in annotation/photographs/renditions.py. A smaller rendition is the full one.
const THUMBNAIL_RETRIES_MS = [2000, 10_000];

/** The picture at this address, decoded. */
export async function loadPicture(api, address) {
  const { bitmap, edges } = await api.rendition(address, "screen");
  const crop = new Crop(edges);
  let full = null;
  const loadFull = () =>
    api.rendition(address, "full").then((rendition) => cutTo(crop, rendition)).catch((error) => {
      full = null;
      throw error;
    });
  const reduced = Math.max(bitmap.width, bitmap.height) >= SCREEN_SIDE;
  return {
    bitmap,
    crop,
    sharper: reduced ? () => (full ??= loadFull()) : null,
    close() {
      bitmap.close();
      full?.then((each) => each.close(), console.warn);
    },
  };
}

/** An assignment's picture, with those of its eye's `otherFields`, which close with it. */
export async function loadFields(api, assignment) {
  const wanted = [assignment, ...(assignment.other_fields ?? [])];
  const results = await Promise.allSettled(wanted.map(({ picture }) => loadPicture(api, picture)));
  const pictures = results.map(({ value }) => value);
  const close = () => pictures.forEach((each) => each?.close());
  const failed = results.find(({ status }) => status === "rejected");
  if (!failed) return { ...pictures[0], otherFields: pictures.slice(1), close };
  close();
  throw failed.reason;
}

/** The full picture must show the same rectangle, even if the field mask has changed meanwhile. */
function cutTo({ left, top, right, bottom }, { bitmap, edges }) {
  if (`${edges}` === `${[left, top, right, bottom]}`) return bitmap;
  return createImageBitmap(bitmap, left - edges[0], top - edges[1], right - left, bottom - top).finally(() => bitmap.close());
}

export function thumbnailOf({ picture }) {
  const src = `${picture}?size=thumbnail`;
  const image = make("img", { loading: "lazy", fetchPriority: "low", alt: "", src });
  const waits = [...THUMBNAIL_RETRIES_MS];
  image.onerror = () => waits.length && setTimeout(() => image.isConnected && (image.src = src), waits.shift());
  return image;
}

/** Such as "Left eye, macula". Empty when neither is known. */
export function nameOf({ eye, field }) {
  const name = [eye && `${eye} eye`, field && (/^\d/.test(field) ? `field ${field}` : field)];
  return name.filter(Boolean).join(", ").replace(/^./, (first) => first.toUpperCase());
}
