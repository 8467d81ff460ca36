// Pictures for the viewer. The browser may not cache them, so they are held here until closed.

const SCREEN_SIDE = 1600; // As in annotation/pictures.py. A smaller rendition is the full one.

/** The picture at this address, decoded, or null if it cannot be had. */
export async function loadPicture(api, address) {
  const bitmap = await api.bitmap(address, "screen").catch(console.warn);
  if (!bitmap) return null;
  let full;
  const reduced = Math.max(bitmap.width, bitmap.height) >= SCREEN_SIDE;
  return {
    bitmap,
    sharper: reduced ? () => (full ??= api.bitmap(address, "full")) : null,
    close() {
      bitmap.close();
      full?.then((each) => each.close(), console.warn);
    },
  };
}

export const thumbnailOf = ({ picture }) => `${picture}?size=thumbnail`;

/** Such as "Left eye, macula". Empty when neither is known. */
export function nameOf({ eye, field }) {
  const name = [eye && `${eye} eye`, field && (/^\d/.test(field) ? `field ${field}` : field)];
  return name.filter(Boolean).join(", ").replace(/^./, (first) => first.toUpperCase());
}
