// The URL fragment, `#/VIEW?PARAMETERS`, holds the state of a view, so that Back, reload and sharing restore it.

/** Parameters that a link from one topic view passes on to the next. */
const PERIOD_PARAMETERS = ["window", "basis"];
const RESTORE_TIMEOUT_MS = 10_000;

export function getRoute() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, parameters: new URLSearchParams(query) };
}

export function getParameter(name) {
  return getRoute().parameters.get(name) ?? "";
}

/** Return `{ window, basis }`, where an empty value means the default. */
export function getPeriod() {
  return Object.fromEntries(PERIOD_PARAMETERS.map((name) => [name, getParameter(name)]));
}

export function getViewUrl(view, parameters = {}) {
  return formatUrl(view, applyChanges(new URLSearchParams(), parameters));
}

/** Update the current history entry. An empty value removes a parameter, and an array repeats it. */
export function setParameters(changes) {
  const { view, parameters } = getRoute();
  replaceEntry(history.state, formatUrl(view, applyChanges(parameters, changes)));
  dispatchEvent(new Event("routechange"));
}

/** Store values that Back and reload restore, but that are not part of a shared URL. */
export function setEntryState(changes) {
  replaceEntry({ ...history.state, ...changes }, location.hash);
}

/** Restore the history entry's scroll position once `container` is tall enough, and save it until `signal` aborts. */
export function trackScrollPosition(container, signal) {
  history.scrollRestoration = "manual";
  if (!history.state?.entryId) setEntryState({ entryId: String(Math.random()) });
  const { entryId } = history.state;
  const storageKey = `scroll-${entryId}`;
  const savedPosition = Number(sessionStorage.getItem(storageKey));
  let isRestoring = true;

  const observer = new ResizeObserver(restorePosition);
  function restorePosition() {
    scrollTo(0, savedPosition);
    if (scrollY >= savedPosition - 1) stopRestoring();
  }
  function stopRestoring() {
    isRestoring = false;
    observer.disconnect();
  }
  function savePosition() {
    if (!isRestoring && history.state?.entryId === entryId) sessionStorage.setItem(storageKey, scrollY);
  }

  observer.observe(container);
  restorePosition();
  setTimeout(stopRestoring, RESTORE_TIMEOUT_MS);
  signal.addEventListener("abort", stopRestoring);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, stopRestoring, { signal, passive: true });
  for (const type of ["scroll", "click", "pagehide"]) addEventListener(type, savePosition, { signal, passive: true });
}

function replaceEntry(state, hash) {
  try {
    // An absolute URL keeps any credentials in the page's URL; replaceState rejects a URL that differs in them.
    history.replaceState(state, "", document.URL.split("#")[0] + hash);
  } catch (error) {
    if (error.name !== "SecurityError") throw error; // Safari limits the rate of calls; a later call catches up
  }
}

function applyChanges(parameters, changes) {
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat()) if (value) parameters.append(name, value);
  }
  return parameters;
}

function formatUrl(view, parameters) {
  return `#/${view}${parameters.size ? `?${parameters}` : ""}`;
}
