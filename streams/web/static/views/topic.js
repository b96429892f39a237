// One topic: its trend, related topics and papers.

import { getJson } from "../api.js";
import { createChart } from "../chart.js";
import { createBasisPicker, createCard, createEmptyState, createHeading, createTopicPath, createTopicTags, createWindowPicker, getTopicName, startRefreshing } from "../components.js";
import { createExternalLink, h, render } from "../dom.js";
import { formatCalendarUnit, formatCount, formatDuration, formatInteger, formatPercent } from "../format.js";
import { createPaperList } from "../paper-list.js";
import { getParameter, getPeriod } from "../router.js";

const TREND_CHART = {
  hasBars: true,
  emptyText: "No papers with a date in this window.",
  describePoint: ({ count, papers, share }) => (papers ? `${formatInteger(count)} of ${formatCount(papers, "paper")}, ${formatPercent(share)}` : "No papers"),
};

export default function mountTopic(main, viewSignal) {
  const topic = getParameter("topic");
  const [path, title, subtitle, bucketNote, related] = [h("div"), h("span", "Topic"), h("span"), h("span"), h("div")];
  const countChart = createChart({ label: "Trend", series: ["count"], ...TREND_CHART });
  const shareChart = createChart({ label: "Share of all papers", series: ["share"], formatAxis: formatPercent, minAxisValue: 0.001, ...TREND_CHART });
  const paperList = createPaperList({ topic }, viewSignal);
  const content = h(
    "div.stack",
    h("div.halves", createCard("Trend", bucketNote, countChart.element), createCard("Share of all papers", null, shareChart.element)),
    h("div.columns.wide-first", paperList.element, createCard("Related topics", null, related)),
  );
  function onPeriodChange() {
    paperList.showFirstPage();
    refreshNow();
  }
  main.append(path, createHeading(title, subtitle, createWindowPicker(onPeriodChange), createBasisPicker(onPeriodChange)), content);

  const refreshNow = startRefreshing(6, viewSignal, content, async (signal) => {
    const details = await getJson("topic", { topic, ...getPeriod() }, { signal });
    document.title = `${getTopicName(details)} · paperwire`;
    render(path, createTopicPath(details.path));
    render(title, getTopicName(details));
    render(subtitle, createSubtitle(details));
    render(bucketNote, describeBuckets(details));
    render(related, createRelatedTopics(details));
    const points = details.trend.map((bucket) => ({ ...bucket, share: bucket.papers ? bucket.count / bucket.papers : null }));
    const formatBucket = details.unit ? (time) => formatCalendarUnit(time, details.unit) : undefined;
    for (const chart of [countChart, shareChart]) chart.draw(points, details.step, formatBucket);
  });
}

function createSubtitle({ count, total, papers, uri, emerging }) {
  const share = papers ? `${formatInteger(total)} of ${formatCount(papers, "paper")} (${formatPercent(total / papers)})` : "No papers in this window";
  const narrower = total > count && `, ${formatInteger(total - count)} through narrower topics`;
  const source = emerging ? h("span.emerging", "not in the ontology") : createExternalLink(uri, uri.split("/")[2] ?? uri);
  return [share, narrower, " · ", source];
}

function describeBuckets({ trend, unit, step, undated }) {
  const interval = trend.length > 0 && (unit ? `Papers by ${unit} of publication` : `Papers classified per ${formatDuration(step)}`);
  return [interval, undated > 0 && `${formatInteger(undated)} undated or out of range`].filter(Boolean).join("; ");
}

function createRelatedTopics({ parents, children, siblings, together }) {
  const groups = [["Broader", parents], ["Narrower", children], ["Same parent", siblings], ["On the same papers", together]].filter(([, topics]) => topics.length);
  return groups.length ? groups.map(([name, topics]) => [h("h3.group", name), createTopicTags(topics)]) : createEmptyState("No related topics");
}
