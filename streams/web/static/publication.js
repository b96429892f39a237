// Publishing, updating and withdrawing the paper in Try it.
//
// The id is chosen here, before the first request, so that a retry or an edit replaces the same paper.
// localStorage holds the last operation on each id:
//   action          "publish" or "withdraw"
//   text            the JSON of the published paper
//   location        the query for /api/arrival; absent until Kafka has acknowledged the record
//   arrivalMs       the time until the output record appeared

import { getJson, postJson, sleep } from "./api.js";
import { createErrorMessage } from "./components.js";
import { h, render } from "./dom.js";
import { formatDuration } from "./format.js";
import { getPaperUrl } from "./paper-list.js";
import { getParameter, setParameters } from "./router.js";

const SEND_TIMEOUT_MS = 20_000;
const SLOW_ARRIVAL_MS = 15_000;

const loadOperation = (id) => JSON.parse(localStorage.getItem(`publication-${id}`));
const saveOperation = (id, operation) => localStorage.setItem(`publication-${id}`, JSON.stringify(operation));

function generateId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return `try-${[...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

/** Return `{ element, update }`. `readPaper` returns the form's paper or null. Call `update` when it or the URL's id changes. */
export function createPublicationPanel(readPaper, viewSignal) {
  const [buttons, steps] = [h("div.tags"), h("ol.steps", { "aria-live": "polite" })];
  let isSending = false;
  let lastError = null; // { id, error }
  let arrivalController = null;

  async function sendOperation(action) {
    if (isSending) return;
    // An id from someone else's URL has no stored operation, and is not reused.
    const previous = loadOperation(getParameter("id"));
    const [id, paper] = [previous ? getParameter("id") : generateId(), readPaper()];
    const operation = { action, text: JSON.stringify(paper), sentTime: Date.now() };
    arrivalController?.abort();
    [isSending, lastError] = [true, null];
    saveOperation(id, operation);
    setParameters({ id });
    update();
    try {
      operation.location = await postJson(action, action === "publish" ? { ...paper, id } : { id }, { timeoutMs: SEND_TIMEOUT_MS });
      saveOperation(id, operation);
    } catch (error) {
      lastError = { id, error };
      // After a timeout or a server error the record may have been written. After a 4xx status it was not.
      if (error.status >= 400 && error.status < 500) saveOperation(id, previous);
    }
    isSending = false;
    update();
    waitForArrival(id);
  }

  async function waitForArrival(id) {
    const operation = loadOperation(id);
    if (!operation?.location || operation.arrivalMs != null) return;
    arrivalController = new AbortController();
    const signal = AbortSignal.any([viewSignal, arrivalController.signal]);
    while (!signal.aborted && operation.arrivalMs == null) {
      try {
        const { arrived, offset } = await getJson("arrival", operation.location, { signal });
        operation.location.offset = offset;
        if (arrived) operation.arrivalMs = Date.now() - operation.sentTime;
        saveOperation(id, operation);
        if (lastError?.isFromArrival) lastError = null;
      } catch (error) {
        if (signal.aborted) return;
        lastError = { id, error, isFromArrival: true };
      }
      update();
      await sleep(Math.min(1000, Date.now() - operation.sentTime));
    }
  }

  function createSteps(id, { action, text, location, arrivalMs, sentTime }) {
    const [isPublish, idElement] = [action === "publish", h("code", id)];
    if (isSending) return h("li", isPublish ? "Publishing…" : "Withdrawing…");
    if (!location) return h("li", "It is not known whether ", idElement, ` was ${isPublish ? "published" : "withdrawn"}. Sending it again is safe.`);
    if (isPublish && text !== JSON.stringify(readPaper())) return h("li", "Edited. An earlier version is published as ", idElement, ".");
    const sentStep = h("li.done", isPublish ? "Published as " : "Withdrew ", idElement);
    if (arrivalMs != null) {
      const message = `Its ${isPublish ? "event" : "withdrawal"} arrived within ${formatDuration(arrivalMs)}, at offset ${location.offset} of partition ${location.partition}. `;
      return [sentStep, h("li.done", message, isPublish && h("a", { href: getPaperUrl(id) }, "Open the paper"))];
    }
    const slowMessage = ["No event yet. It is behind other papers, or a dead letter: see ", h("a", { href: "#/" }, "Operations"), "."];
    return [sentStep, h("li", Date.now() - sentTime > SLOW_ARRIVAL_MS ? slowMessage : "Waiting for a worker…")];
  }

  function update() {
    const id = getParameter("id");
    const operation = loadOperation(id);
    const mayBePublished = Boolean(operation) && (operation.action === "publish" || !operation.location);
    const isPublished = operation?.action === "publish" && Boolean(operation.location);
    render(
      buttons,
      h("button.button", { type: "button", disabled: !readPaper(), onclick: () => sendOperation("publish") }, isPublished ? "Publish the update" : "Publish to the stream"),
      mayBePublished && h("button.button", { type: "button", onclick: () => sendOperation("withdraw") }, "Withdraw"),
    );
    render(steps, operation && createSteps(id, operation), lastError?.id === id && h("li.failed", createErrorMessage(lastError.error)));
  }

  waitForArrival(getParameter("id"));
  return { element: h("div.publication", buttons, steps), update };
}
