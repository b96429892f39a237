// Lists of papers: the live feed, and the paginated list of a topic or category.

import { getApiUrl, getJson } from "./api.js";
import { createCard, createEmptyState, createPublishHint, createTopicTags, getCategoryUrl, startRefreshing } from "./components.js";
import { h, render } from "./dom.js";
import { formatAge, formatInteger } from "./format.js";
import { getParameter, getPeriod, getViewUrl, setEntryState, setParameters } from "./router.js";

const PAGE_SIZE = 20;
const MAX_TAGS = 5;

export const getPaperUrl = (id) => getViewUrl("paper", { id });

function createPaperItem(paper) {
  const authors = paper.authors.join(", ") + (paper.more_authors ? ` and ${formatInteger(paper.more_authors)} more` : "");
  const details = [
    authors && h("bdi", authors),
    paper.published && h("time", paper.published),
    ...paper.categories.map((id) => h("a", { href: getCategoryUrl(id) }, id)),
    h("time", `classified ${formatAge(paper.time)}`),
  ];
  return h(
    "li",
    { "data-key": paper.id },
    h("h3", h("a", { href: getPaperUrl(paper.id) }, paper.title || paper.id)),
    h("p.note", details.filter(Boolean).map((detail, index) => [index > 0 && " · ", detail])),
    paper.topics.length ? createTopicTags(paper.topics, MAX_TAGS) : h("p.note", "No topic"),
  );
}

/** Return a card of the latest papers. It does not change while it is paused, hovered or focused. */
export function createLiveFeed(length, viewSignal) {
  const list = h("div");
  const pauseButton = h("button.button.small", { "aria-pressed": "false" }, "Pause");
  pauseButton.onclick = () => {
    pauseButton.ariaPressed = String(pauseButton.ariaPressed !== "true");
  };
  const card = createCard("Latest papers", h("div.tags", h("a", { href: "#/papers" }, "All papers"), pauseButton), list);
  startRefreshing(2, viewSignal, list, async (signal) => {
    if (pauseButton.ariaPressed === "true" || list.querySelector(".papers:hover, .papers:focus-within")) return;
    const papers = await getJson("feed", {}, { signal });
    render(list, papers.length ? h("ol.papers", papers.slice(0, length).map(createPaperItem)) : createPublishHint("No papers yet"));
  });
  return card;
}

/**
 * Return `{ element, showFirstPage }` for the papers that match `filter` (`topic`, `category`) in the URL's period.
 * The URL holds the page's cursor (`after`) and offset (`start`). The history entry holds the cursors of earlier pages.
 */
export function createPaperList(filter, viewSignal) {
  const [links, content] = [h("div.tags"), h("div")];
  const element = createCard("Papers", links, content);
  element.tabIndex = -1;
  let shouldScroll = false;

  function showPage(after, start, previousCursors) {
    setParameters({ after, start });
    setEntryState({ previousCursors });
    refreshNow();
  }

  function createPager(page) {
    const [after, start] = [getParameter("after"), Math.max(0, Number(getParameter("start")) || 0)];
    const cursors = history.state?.previousCursors ?? [];
    const createButton = (label, isEnabled, ...target) => {
      const onclick = () => {
        shouldScroll = true;
        showPage(...target);
      };
      return h("button.button.small", { disabled: !isEnabled, onclick }, label);
    };
    const range = page.papers.length ? `${formatInteger(start + 1)}–${formatInteger(start + page.papers.length)} of ` : "";
    return h(
      "div.toolbar.pager",
      h("div.tags", createButton("Newest", after, "", 0, []), createButton("Previous", cursors.length, cursors.at(-1), start - PAGE_SIZE, cursors.slice(0, -1))),
      h("span.note", range + formatInteger(page.total)),
      createButton("Next", page.next, page.next, start + PAGE_SIZE, [...cursors, after]),
    );
  }

  const refreshNow = startRefreshing(6, viewSignal, content, async (signal) => {
    const query = { ...filter, ...getPeriod() };
    const page = await getJson("papers", { ...query, after: getParameter("after"), limit: PAGE_SIZE }, { signal });
    render(links, h("a", { href: getApiUrl("papers.csv", query) }, "Export CSV"), h("a", { href: getApiUrl("papers.atom", filter) }, "Atom feed"));
    const emptyState = createEmptyState(page.total ? "No more papers" : "No papers in this window");
    render(content, page.papers.length ? h("ol.papers", page.papers.map(createPaperItem)) : emptyState, page.total > 0 && createPager(page));
    if (shouldScroll) {
      shouldScroll = false;
      element.focus({ preventScroll: true });
      element.scrollIntoView();
    }
  });
  return { element, showFirstPage: () => showPage("", 0, []) };
}
