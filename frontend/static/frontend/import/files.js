// From what was dropped or chosen to a sheet, and a ZIP or loose files with their paths.

const SHEETS = document.getElementById("sheet").accept.split(",");
const DICOM_HEAD = 1_000_000;
const PIXEL_DATA = [0xe0, 0x7f, 0x10, 0x00];

const hasSuffix = (path, suffixes) => suffixes.some((suffix) => path.toLowerCase().endsWith(suffix));
const isHidden = (path) => /(^|\/)(\.|~\$|__MACOSX\/)/.test(path);

export const chosen = (input) => [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);

export async function dropped(transfer) {
  // The items are only there until the event has been handled.
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const roots = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
  return (await Promise.all(roots.map(walk))).flat();
}

/** Takes [path, file] pairs. One folder's files get the names that the command would give them. */
export function sort(pairs) {
  const visible = pairs.filter(([path]) => !isHidden(path));
  const sheets = visible.filter(([path]) => hasSuffix(path, SHEETS)).map(([, file]) => file);
  const rest = visible.filter(([path]) => !hasSuffix(path, SHEETS));
  const zips = rest.filter(([path]) => hasSuffix(path, [".zip"]) && !path.includes("/"));
  if (zips.length && rest.length > 1) throw new Error("Import one ZIP at a time, with at most its sheet.");
  if (zips.length) return { sheets, archive: zips[0][1] };

  const top = rest[0]?.[0].split("/")[0];
  const within = top && rest.every(([path]) => path.startsWith(`${top}/`)) ? top : "";
  const files = new Map(rest.map(([path, file]) => [path.slice(within && within.length + 1), file]));
  if (files.size < rest.length) throw new Error("Two of these have the same name. Drop the folder that holds both.");
  return { sheets, within, files };
}

/** What a preview needs: a line for each file, with a DICOM file's tags after its name. */
export async function listing(files, onProgress) {
  const lines = [];
  for (const [name, file] of files) {
    // A file that cannot be read is reported when it is sent.
    lines.push(`${name}\t${await tagsOf(file).catch(() => "")}\n`);
    if (lines.length % 100 === 0) onProgress(lines.length, files.size);
  }
  return new Blob(lines);
}

async function tagsOf(file) {
  if ((await file.slice(128, 132).text()) !== "DICM") return "";
  const head = new Uint8Array(await file.slice(0, DICOM_HEAD).arrayBuffer());
  const pixels = head.findIndex((_, at) => PIXEL_DATA.every((byte, step) => head[at + step] === byte));
  return btoa(Array.from(pixels < 0 ? head : head.subarray(0, pixels), (byte) => String.fromCharCode(byte)).join(""));
}

async function walk(entry) {
  if (entry instanceof File) return [[entry.name, entry]];
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const reader = entry.createReader();
  const found = [];
  // A folder is read a hundred entries at a time.
  for (;;) {
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (!batch.length) return found.flat(2);
    found.push(await Promise.all(batch.map(walk)));
  }
}
