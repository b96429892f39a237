// Unresolved dead letters, with Redrive and Discard. The URL holds the `reason` filter and the `skip` offset.

import { getJson, postJson } from "../api.js";
import { createEmptyState, createErrorMessage, createHeading, startRefreshing } from "../components.js";
import { h, render } from "../dom.js";
import { formatCount, formatInteger } from "../format.js";
import { getParameter, setParameters } from "../router.js";

const PAGE_SIZE = 25;
const ACTION_TIMEOUT_MS = 300_000; // a redrive scans the input topic
const MAX_HELD_LINES = 5;

export default function mountDeadLetters(main, viewSignal) {
  const outcome = h("div.notice.sticky", { role: "status" });
  const content = h("div.stack", { tabindex: -1 });
  main.append(createHeading("Dead letters", "Records that could not be classified. Fix the cause and redrive them, or discard them."), outcome, content);

  let isBusy = false;
  let onRendered = null;
  const getCards = () => [...content.querySelectorAll(".dead-letter")];
  const findCard = (origin) => getCards().find((card) => card.dataset.key === origin);

  function showPage(reason, skip) {
    setParameters({ reason, skip });
    refreshNow();
  }

  function turnPage(reason, skip) {
    onRendered = () => {
      scrollTo(0, 0);
      getCards()[0]?.focus({ preventScroll: true });
    };
    showPage(reason, skip);
  }

  /** `action` is "redrive" or "discard". After an action on one card, the focus moves to the next card. */
  async function runAction(action, selection) {
    if (isBusy) return;
    isBusy = true;
    const origins = getCards().map((card) => card.dataset.key);
    const index = origins.indexOf(selection.origins?.[0]);
    render(outcome, h("div.outcome", action === "redrive" ? "Redriving…" : "Discarding…"));
    try {
      render(outcome, createOutcome(await postJson(`dead/${action}`, selection, { timeoutMs: ACTION_TIMEOUT_MS })));
      if (index >= 0) onRendered = () => (findCard(origins[index + 1] ?? origins[index - 1]) ?? content).focus();
    } catch (error) {
      render(outcome, createErrorMessage(error));
    }
    isBusy = false;
    refreshNow();
  }

  function createToolbar({ reasons, matching }, reason) {
    const createFilter = (value, label, count) =>
      h("button.button", { "aria-pressed": String(value === reason), onclick: () => showPage(value, 0) }, label, h("span.count", formatInteger(count)));
    const total = reasons.reduce((sum, { count }) => sum + count, 0);
    const [selection, letters] = [{ reasons: reason ? [reason] : [] }, formatCount(matching, "letter")];
    const confirmDiscard = () => confirm(`Discard ${letters}? They cannot be redriven afterwards.`) && runAction("discard", selection);
    return h(
      "div.toolbar",
      h("div.tags", { role: "group", "aria-label": "Reason" }, createFilter("", "All", total), reasons.map((row) => createFilter(row.reason, row.reason, row.count))),
      h("div.tags", h("button.button.primary", { onclick: () => runAction("redrive", selection) }, `Redrive ${letters}`), h("button.button", { onclick: confirmDiscard }, `Discard ${letters}`)),
    );
  }

  function createPager({ letters, matching }, reason, skip) {
    const createButton = (label, isEnabled, offset) => h("button.button.small", { disabled: !isEnabled, onclick: () => turnPage(reason, offset) }, label);
    return h(
      "div.toolbar",
      createButton("Previous", skip > 0, Math.max(0, skip - PAGE_SIZE)),
      h("span.note", `${formatInteger(skip + 1)}–${formatInteger(skip + letters.length)} of ${formatInteger(matching)}`),
      createButton("Next", skip + PAGE_SIZE < matching, skip + PAGE_SIZE),
    );
  }

  const refreshNow = startRefreshing(3, viewSignal, content, async (signal) => {
    const [reason, skip] = [getParameter("reason"), Number(getParameter("skip")) || 0];
    const page = await getJson("dead", { reason, skip, limit: PAGE_SIZE }, { signal, timeoutMs: 30_000 });
    if (!page.letters.length && page.reasons.length) {
      return showPage(page.matching ? reason : "", PAGE_SIZE * Math.max(0, Math.ceil(page.matching / PAGE_SIZE) - 1));
    }
    const focusedOrigin = document.activeElement.closest(".dead-letter")?.dataset.key;
    const emptyState = h("div.card", createEmptyState("No dead letters", "A record that cannot be read as a paper would appear here, with the reason."));
    const cards = page.letters.map((letter) => createDeadLetterCard(letter, runAction));
    render(content, cards.length ? [createToolbar(page, reason), cards, (skip > 0 || page.matching > PAGE_SIZE) && createPager(page, reason, skip)] : emptyState);
    // A card is recreated, and loses the focus, when an earlier card is resolved.
    if (focusedOrigin && !content.contains(document.activeElement)) findCard(focusedOrigin)?.focus({ preventScroll: true });
    onRendered?.();
    onRendered = null;
  });
}

function createDeadLetterCard(letter, runAction) {
  const fields = [
    ["Origin", letter.origin],
    ["Failed again at", letter.source !== letter.origin && letter.source],
    ["Key", letter.key],
  ].filter(([, value]) => value);
  const createButton = (label) => {
    const onclick = () => runAction(label.toLowerCase(), { origins: [letter.origin] });
    return h("button.button.small", { onclick, "aria-label": `${label} ${letter.origin}` }, label);
  };
  return h(
    "article.card.dead-letter",
    { "data-key": letter.origin, tabindex: -1 },
    h("header", h("h2", h("code.reason", letter.reason), letter.detail), h("div.tags", createButton("Redrive"), createButton("Discard"))),
    h("p.fields", fields.map(([name, value]) => h("span", h("span.muted", `${name} `), h("code", value)))),
    letter.payload ? h("pre", { tabindex: 0 }, letter.payload) : h("p.note", letter.payload === null ? "The value is null." : "The value is empty."),
    letter.shortened && h("p.note.after", "Only the start of the value is shown."),
  );
}

function createOutcome({ sent = [], waiting = [], superseded = [], held = {}, discarded = [] }) {
  const heldEntries = Object.entries(held);
  const lines = [
    discarded.length > 0 && `Discarded ${formatCount(discarded.length, "letter")}.`,
    sent.length > 0 && `Put ${formatCount(sent.length, "letter")} back on the input. Any that fails again stays in this list.`,
    waiting.length > 0 && `Skipped ${formatCount(waiting.length, "letter")}: an earlier copy or a newer version is waiting to be classified.`,
    superseded.length > 0 && `Resolved ${formatCount(superseded.length, "letter")} that a newer version has replaced.`,
    ...heldEntries.slice(0, MAX_HELD_LINES).map(([origin, cause]) => `Held ${origin}: ${cause}`),
    heldEntries.length > MAX_HELD_LINES && `Held ${formatInteger(heldEntries.length - MAX_HELD_LINES)} more.`,
  ].filter(Boolean);
  return h("div.outcome", lines.length ? lines.map((line) => h("p", line)) : "No letter matched.");
}
