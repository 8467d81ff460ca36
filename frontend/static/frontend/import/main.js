// The import page: choose files, preview until it is right, then import.

import * as api from "./api.js";
import * as columns from "./columns.js";
import * as files from "./files.js";
import * as report from "./report.js";
import { send } from "./uploads.js";

const byId = (id) => document.getElementById(id);
const form = byId("import");
const sheet = byId("sheet");
const { kind } = form.dataset;

let pictures = null; // {archive}, or {files, within}
let sheetsFound = []; // Those that came with the pictures
let id = null; // Of the import that holds the upload on the server
let unsent = null; // The results so far, if sending loose files was interrupted
let busy = false;
let outdated = false; // Whether the form has changed since the running preview began

function offer(...buttons) {
  for (const each of ["preview", "start", "stop", "afterwards"]) byId(each).hidden = !buttons.includes(each);
}

function fields(dryRun) {
  const mapping = Object.entries(columns.mapping).map(([name, value]) => [name, JSON.stringify(value)]);
  return { ...Object.fromEntries([...new FormData(form), ...mapping]), sheet: sheet.files[0], dry_run: dryRun };
}

function abandon() {
  // An upload that cannot be deleted now expires by itself.
  if (id) api.discard(id).catch(() => {});
  id = null;
}

function take(pairs) {
  const { sheets, ...rest } = files.sort(pairs);
  const loose = rest.files?.size;
  if (kind === "photographs" && (loose || rest.archive)) {
    pictures = rest;
    sheetsFound = sheets;
    const count = `${report.number(loose ?? 0)} file${loose === 1 ? "" : "s"}`;
    byId("chosen").textContent = rest.archive?.name ?? (rest.within ? `${count} in ${rest.within}` : count);
  } else if (sheets.length !== 1) {
    const empty = kind === "photographs" && !sheets.length;
    throw new Error(empty ? "There are no pictures in this." : "Drop one sheet: CSV, Excel or JSON.");
  }
  if (sheets.length === 1) {
    const holder = new DataTransfer();
    holder.items.add(sheets[0]);
    sheet.files = holder.files;
    columns.forget();
  }
  abandon();
  invalidate();
}

/** What the report shows is no longer what would be imported. */
function invalidate() {
  byId("no-sheet").hidden = sheet.required || !sheet.files.length;
  outdated = true;
  if (busy) return;
  report.clear();
  offer("preview");
}

async function preview() {
  if (kind === "photographs" && !pictures) throw new Error("Choose the photographs first.");
  report.clear("Preview");
  offer();
  let state;
  do {
    outdated = false;
    unsent = null;
    if (pictures?.files) pictures.names ??= await files.listing(pictures.files, (...counts) => report.progress("Reading", ...counts));
    report.progress("Uploading…");
    const upload = { kind, names: pictures?.names, archive: pictures?.archive, within: pictures?.within };
    ({ id } = await (id ? api.run(id, fields(true)) : api.create({ ...fields(true), ...upload })));
    state = await api.watch(id, () => report.progress("Checking…"));
  } while (outdated);
  columns.show(state.columns);
  await conclude(state);
  byId("start").textContent = `Import ${kind}`;
  offer(state.counts.ready || state.counts.conflict ? "start" : "preview");
}

async function conclude(state) {
  if (state.status !== "done") throw new Error(state.error || "The import was stopped.");
  await report.show({ ...state, notes: [...unreadSheets(), ...state.notes] }, (query) => api.results(state.id, query));
}

/** The server knows of the sheets in a ZIP, but not of those that were dropped or in a folder. */
function unreadSheets() {
  const [given] = sheet.files;
  const isGiven = ({ name, size }) => name === given?.name && size === given.size;
  const names = sheetsFound.filter((each) => !isGiven(each)).map(({ name }) => name);
  if (!names.length) return [];
  const more = names.length > 3 ? ` and ${report.number(names.length - 3)} more` : "";
  const listed = `${names.slice(0, 3).join(", ")}${more}`;
  return [`An import reads one sheet, so these are not read: ${listed}. To use one, choose it under Sheet.`];
}

async function start() {
  const given = fields(false);
  byId("inputs").disabled = true;
  report.clear("Import");
  report.progress("Starting…");
  report.reveal();
  offer("stop");
  if (pictures?.files) return sendLooseFiles();
  await api.run(id, given);
  await follow();
}

async function follow() {
  const running = id;
  id = null;
  // With the id in the address, a reload finds the import again.
  history.replaceState(null, "", `#${running}`);
  let stopped = false;
  byId("stop").onclick = () => (stopped = api.discard(running));
  const state = await api
    .watch(running, ({ status, done, total }) => report.progress(status === "queued" ? "Waiting for a worker…" : "Importing", done, total))
    .catch((error) => (stopped ? { error: "Stopped. What was stored stays, and importing again carries on." } : Promise.reject(error)));
  await conclude(state);
  finish();
}

async function sendLooseFiles() {
  const stopping = new AbortController();
  byId("stop").onclick = () => stopping.abort();
  const { notes } = await api.watch(id, () => {});
  const results = (unsent ??= await api.allResults(id));
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  await send(results, { ...pictures, key: id }, stopping.signal, (done, total) => report.progress("Importing", done, total))
    .catch((error) => report.fault(error.message));
  removeEventListener("beforeunload", warn);

  const counts = {};
  for (const { outcome } of results) counts[outcome] = (counts[outcome] ?? 0) + 1;
  await report.show({ counts, notes: [...unreadSheets(), ...notes] }, ({ outcome, offset, limit }) => {
    const wanted = results.filter((result) => !outcome || result.outcome === outcome);
    return { count: wanted.length, results: wanted.slice(offset, offset + limit) };
  });
  if (counts.ready) {
    byId("report-title").textContent = "Import interrupted";
    byId("start").textContent = "Continue";
    return offer("start");
  }
  abandon();
  finish();
}

function finish() {
  byId("report-title").textContent = "Import finished";
  offer("afterwards");
}

/** One thing at a time, with whatever goes wrong shown in the report. */
async function attempt(action, { reveal = true } = {}) {
  if (busy) return;
  busy = true;
  try {
    await action();
  } catch (error) {
    if (byId("report").hidden) report.clear("Preview");
    report.fault(error.message);
    offer("preview");
  }
  busy = byId("inputs").disabled = false;
  if (reveal && !byId("report").hidden) report.reveal();
}

function choose(pairs) {
  if (busy) return;
  report.clear();
  offer("preview");
  Promise.resolve(pairs).then(take).catch((error) => attempt(() => Promise.reject(error)));
}

form.onsubmit = (event) => {
  event.preventDefault();
  history.replaceState(null, "", location.search || location.pathname);
  attempt(preview);
};
byId("start").onclick = () => attempt(start);
byId("no-sheet").onclick = () => {
  sheet.value = "";
  sheet.dispatchEvent(new Event("change", { bubbles: true }));
};
byId("inputs").oninput = ({ target }) => target.name && invalidate();
byId("inputs").onchange = ({ target }) => {
  if (byId("drop").contains(target)) {
    choose(files.chosen(target));
    target.value = "";
  } else if (target === sheet) {
    if (!sheet.files.length) abandon();
    columns.forget();
    invalidate();
  } else if (byId("columns").contains(target)) {
    invalidate();
    attempt(preview, { reveal: false });
  }
};

// The whole page takes a drop, or a near miss would open the picture in place of the page.
document.ondragover = (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
};
document.ondragleave = () => byId("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  byId("drop").classList.remove("over");
  choose(files.dropped(event.dataTransfer));
};

if (location.hash) {
  id = encodeURIComponent(location.hash.slice(1));
  report.clear("Import");
  offer("stop");
  attempt(follow);
}
