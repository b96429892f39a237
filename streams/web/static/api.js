// Requests to the worker's HTTP API, and polling.

export const DEFAULT_TIMEOUT_MS = 8000;

/** `status` is the HTTP status, or 0 if no response arrived, in which case a POST may still have taken effect. */
export class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Return the URL of an API path, relative to the page. Empty parameters are omitted. */
export function getApiUrl(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== "" && value != null));
  return `api/${path}${query.size ? `?${query}` : ""}`;
}

export function getJson(path, parameters, options) {
  return sendRequest(getApiUrl(path, parameters), {}, options);
}

export function postJson(path, body, options) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return sendRequest(getApiUrl(path), request, options);
}

async function sendRequest(relativeUrl, request, { signal, timeoutMs = DEFAULT_TIMEOUT_MS } = {}) {
  const url = new URL(relativeUrl, location.origin + location.pathname); // fetch rejects a URL with credentials
  const timeout = AbortSignal.timeout(timeoutMs);
  let response, text;
  try {
    response = await fetch(url, { ...request, signal: AbortSignal.any([timeout, signal].filter(Boolean)) });
    text = await response.text();
  } catch (error) {
    if (signal?.aborted) throw error;
    const cause = timeout.aborted ? `did not respond within ${timeoutMs / 1000} s` : "cannot be reached";
    throw new RequestError(`This worker ${cause}. Check that it is running.`, 0);
  }
  const body = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (response.ok && body) return body;
  throw new RequestError(body?.error ?? `The server responded with ${response.status} ${response.statusText}.`, response.status);
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Call `refresh` now and every `intervalSeconds` while the page is visible, until `signal` aborts or it returns false. */
export async function poll(intervalSeconds, signal, refresh, onError) {
  while (!signal.aborted) {
    try {
      if ((await refresh()) === false) return;
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
    await sleep(intervalSeconds * 1000);
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}
