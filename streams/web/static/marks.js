// The user's marks of topics as right or wrong. They are kept in localStorage and exported for `train topics --update`.

import { h } from "./dom.js";
import { formatCount } from "./format.js";

const STORAGE_KEY = "marks";
const MARK_FIELDS = ["subjects", "rejected_subjects"];

/** Return a Map from a paper's key to its training record. */
function loadRecords() {
  return new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]"));
}

/** A published paper is identified by its id, and a draft by its exact text, so that marks never move to other text. */
function getPaperKey(paper) {
  return JSON.stringify(paper.id ?? [paper.title, paper.abstract]);
}

/** Return "subjects" (right), "rejected_subjects" (wrong) or undefined. */
export function getMark(paper, uri) {
  const record = loadRecords().get(getPaperKey(paper));
  return MARK_FIELDS.find((field) => record?.[field].includes(uri));
}

/** Move `uri` to `field`, or remove it if it is already there. Throws if localStorage is full. */
export function toggleMark(paper, uri, field) {
  const [records, key] = [loadRecords(), getPaperKey(paper)];
  const previous = records.get(key) ?? { subjects: [], rejected_subjects: [] };
  const record = { ...paper };
  for (const name of MARK_FIELDS) record[name] = previous[name].filter((other) => other !== uri);
  if (!previous[field].includes(uri)) record[field].push(uri);
  if (MARK_FIELDS.some((name) => record[name].length)) records.set(key, record);
  else records.delete(key);
  localStorage.setItem(STORAGE_KEY, JSON.stringify([...records]));
}

function downloadMarks() {
  const lines = [...loadRecords().values()].map((record) => `${JSON.stringify(record)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  h("a", { href: url, download: "marks.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** Return the number of marks with buttons to download and clear them. `onClear` runs after clearing. */
export function createMarksToolbar(onClear) {
  const records = [...loadRecords().values()];
  if (!records.length) return h("p.note", "Mark topics right (✓) or wrong (✗) to correct the model.");
  const markCount = records.flatMap((record) => MARK_FIELDS.flatMap((field) => record[field])).length;
  const summary = `${formatCount(markCount, "mark")} on ${formatCount(records.length, "paper")}`;
  function clearMarks() {
    if (!confirm(`Delete ${summary} from this browser?`)) return;
    localStorage.removeItem(STORAGE_KEY);
    onClear();
  }
  return h(
    "div.toolbar",
    h("span.note", `${summary}, for `, h("code", "train topics --update")),
    h("div.tags", h("button.button.small", { onclick: downloadMarks }, "Download marks"), h("button.button.small", { onclick: clearMarks }, "Clear marks")),
  );
}
