// Polls the group's state for the badge in the top bar and for the Operations view.

import { getJson, poll } from "./api.js";
import { render } from "./dom.js";

const POLL_INTERVAL_SECONDS = 2;
const TIMEOUT_MS = 4000;

export const STATE_LABELS = {
  healthy: "Healthy",
  warning: "Needs attention",
  catching_up: "Catching up",
  behind: "Falling behind",
  stalled: "Stalled",
  connecting: "Connecting",
  offline: "No answer",
};

const listeners = new Set();
let latestOperations = null;

/** Call `listener` with each response of /api/operations until `signal` aborts. `health.state` may also be "connecting" or "offline". */
export function subscribeToOperations(listener, signal) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  if (latestOperations) listener(latestOperations);
}

export function startHealthPolling(badge) {
  function publishState(operations, health) {
    latestOperations = { ...operations, health };
    badge.dataset.state = health.state;
    badge.title = health.why;
    render(badge, STATE_LABELS[health.state]);
    listeners.forEach((listener) => listener(latestOperations));
  }
  async function refresh() {
    const operations = await getJson("operations", {}, { timeoutMs: TIMEOUT_MS });
    const health = operations.health ?? { state: "connecting", why: "Reading the group's state from Kafka." };
    publishState(operations, operations.stale ? { ...health, state: "offline" } : health);
  }
  const onError = (error) => publishState(latestOperations, { state: "offline", why: error.message });
  // Polling pauses in a hidden tab, so the last state is out of date when the tab is shown again.
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) publishState(latestOperations, { state: "connecting", why: "Reading the group's state." });
  });
  poll(POLL_INTERVAL_SECONDS, new AbortController().signal, refresh, onError);
}
