// Mounts the view that the URL names.

import { createEmptyState } from "./components.js";
import { h } from "./dom.js";
import { startHealthPolling } from "./health.js";
import { getRoute, trackScrollPosition } from "./router.js";
import mountDeadLetters from "./views/dead-letters.js";
import mountHierarchy from "./views/hierarchy.js";
import mountMap from "./views/map.js";
import mountOperations from "./views/operations.js";
import mountPaper from "./views/paper.js";
import mountPapers from "./views/papers.js";
import mountTopic from "./views/topic.js";
import mountTopics from "./views/topics.js";
import mountTryIt from "./views/try.js";

// `mount(main, signal)` fills `main`, and stops polling when `signal` aborts. `tab` is the highlighted navigation link.
const VIEWS = new Map([
  ["", { mount: mountOperations, tab: "" }],
  ["topics", { mount: mountTopics, tab: "topics" }],
  ["topic", { mount: mountTopic, tab: "topics" }],
  ["papers", { mount: mountPapers, tab: "topics" }],
  ["paper", { mount: mountPaper, tab: "topics" }],
  ["hierarchy", { mount: mountHierarchy, tab: "hierarchy" }],
  ["map", { mount: mountMap, tab: "map" }],
  ["dead", { mount: mountDeadLetters, tab: "dead" }],
  ["try", { mount: mountTryIt, tab: "try" }],
]);
const main = document.querySelector("main");
const tabLinks = new Map([...document.querySelectorAll(".top nav a")].map((link) => [link.hash.slice(2), link]));
let viewController = new AbortController();

function mountNotFound() {
  main.append(createEmptyState("There is no such view", h("a", { href: "#/" }, "Go to Operations")));
}

/** Make the navigation link of the current view return to its current state. */
function updateTabLink() {
  tabLinks.get(getRoute().view)?.setAttribute("href", location.hash || "#/");
}

function mountCurrentView() {
  viewController.abort();
  viewController = new AbortController();
  const { mount, tab } = VIEWS.get(getRoute().view) ?? { mount: mountNotFound };
  for (const [name, link] of tabLinks) link.ariaCurrent = name === tab ? "page" : null;
  document.title = tabLinks.has(tab) ? `${tabLinks.get(tab).text} · paperwire` : "paperwire";
  updateTabLink();
  main.replaceChildren();
  mount(main, viewController.signal);
  trackScrollPosition(main, viewController.signal);
}

addEventListener("routechange", updateTabLink);
addEventListener("hashchange", () => {
  mountCurrentView();
  main.focus({ preventScroll: true });
});
document.querySelector("#skip").onclick = () => main.focus();
startHealthPolling(document.querySelector("#health"));
mountCurrentView();
