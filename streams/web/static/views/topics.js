// The top, rising and emerging topics of a window.

import { getJson } from "../api.js";
import { createBarRow, createBasisPicker, createCard, createEmptyState, createHeading, createMetric, createPublishHint, createTopicLink, createWindowPicker, getCategoryUrl, startRefreshing } from "../components.js";
import { h, render } from "../dom.js";
import { formatCalendarUnit, formatCount, formatInteger, formatPercent, formatRate, formatTime } from "../format.js";
import { createLiveFeed } from "../paper-list.js";
import { getPeriod } from "../router.js";

const MAX_SIDE_ROWS = 8;
const MAX_CATEGORIES = 12;

export default function mountTopics(main, viewSignal) {
  const content = h("div.stack");
  const onChange = () => refreshNow();
  main.append(
    createHeading("Topics", "Each paper counts once, at its newest version.", createWindowPicker(onChange), createBasisPicker(onChange)),
    h("div.columns.wide-first", h("div", content), createLiveFeed(6, viewSignal)),
  );
  const refreshNow = startRefreshing(3, viewSignal, content, async (signal) => {
    render(content, createOverview(await getJson("topics", getPeriod(), { signal })));
  });
}

function createOverview(overview) {
  const { papers, since, withdrawn, uncounted, untopiced } = overview;
  const period = (since ? `since ${formatTime(since)}` : "in all") + (withdrawn ? `; ${formatInteger(withdrawn)} withdrawn` : "");
  const metrics = h(
    "div.metrics.three",
    createMetric("Papers", formatInteger(papers), uncounted ? `${formatCount(uncounted, "record")} not indexed yet` : period),
    createMetric("Topics", formatInteger(overview.distinct_topics), "distinct"),
    createMetric("No topic", papers ? formatPercent(untopiced / papers) : "–", formatCount(untopiced, "paper")),
  );
  if (!papers) return [metrics, h("div.card", createNoPapersState(overview))];

  function createRanking(items, createLabel, emptyText) {
    const createRow = (item) => createBarRow(createLabel(item), item.count / items[0].count, formatPercent(item.count / papers), formatInteger(item.count));
    return items.length ? h("ol.bars", items.map(createRow)) : createEmptyState(emptyText);
  }
  const createCategoryLabel = ({ id, label }) => [h("a", { href: getCategoryUrl(id) }, label), h("span.note", id)];
  return [
    metrics,
    h(
      "div.halves",
      createCard("Top", "Papers with the topic itself", createRanking(overview.top, createTopicLink, "No paper in this window has a topic")),
      h(
        "div.stack.side",
        createCard("Rising", "Against each topic's earlier share", createRisingList(overview)),
        createCard("Emerging", "Not in the ontology", createRanking(overview.emerging.slice(0, MAX_SIDE_ROWS), createTopicLink, "None in this window")),
      ),
    ),
    overview.categories.length > 0 && createCard("arXiv categories", "Share, and papers", createRanking(overview.categories.slice(0, MAX_CATEGORIES), createCategoryLabel)),
  ];
}

function createNoPapersState({ uncounted, total }) {
  if (uncounted) return createEmptyState("Indexing…", "The first counts follow in a few seconds.");
  if (total) return createEmptyState("No papers in this window", `${formatCount(total, "paper")} came before it. Choose a longer one.`);
  return createPublishHint("No papers yet");
}

function createRisingList({ rising, comparison }) {
  const isByPublication = getPeriod().basis === "published";
  if (!comparison) {
    const cause = isByPublication ? "These papers have no dates, or all have the same month." : "These papers were classified together. Try by date of publication.";
    return createEmptyState("No earlier papers to compare with", cause);
  }
  const period = isByPublication ? `published since ${formatCalendarUnit(comparison.since, "month")}` : `classified since ${formatTime(comparison.since)}`;
  const description = `The ${formatCount(comparison.recent, "paper")} ${period}, against the ${formatInteger(comparison.earlier)} before.`;
  if (!rising.length) return createEmptyState("No significant rise", description);

  function createRow(topic) {
    const title = `${formatRate(topic.expected)} expected; the lower confidence bound is ×${formatRate(topic.at_least)}`;
    const growth = h("b.growth", { title }, topic.expected ? `×${formatRate(topic.count / topic.expected)}` : "new");
    return createBarRow(createTopicLink(topic), topic.at_least / rising[0].at_least, growth, formatInteger(topic.count));
  }
  return [h("ol.bars.rising", rising.slice(0, MAX_SIDE_ROWS).map(createRow)), h("p.note.after", description)];
}
