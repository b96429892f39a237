// The group's health, throughput, lag and workers.

import { createChart } from "../chart.js";
import { createCard, createEmptyState, createMetric, formatCodeSpans } from "../components.js";
import { h, render } from "../dom.js";
import { formatAge, formatCount, formatDuration, formatInteger, formatPercent, formatRanges, formatRate, formatTime } from "../format.js";
import { STATE_LABELS, subscribeToOperations } from "../health.js";
import { createLiveFeed } from "../paper-list.js";

const CHANGE_STATES = { worker_left: "warning", worker_stalled: "stalled", worker_paused: "stalled", broker_unreachable: "stalled" };

// `getReading(operations)` returns the `[value, unit]` above the chart. The other keys are those of `createChart`.
const GAUGES = [
  {
    label: "Throughput",
    series: ["rate"],
    describePoint: (point) => (point.rate == null ? "No data" : `${formatRate(point.rate)} papers/s`),
    getReading: ({ history }) => (history.at(-1)?.rate == null ? ["–"] : [formatRate(history.at(-1).rate), "papers/s"]),
    emptyText: "Measuring…",
  },
  {
    label: "Latency",
    series: ["p50", "p99"],
    formatAxis: formatDuration,
    minAxisValue: 10,
    describePoint: (point) => (point.p50 == null ? "No data" : `median ${formatDuration(point.p50)}, p99 ${formatDuration(point.p99)}`),
    getReading({ history }) {
      const point = history.findLast((candidate) => candidate.p50 != null);
      if (!point) return ["–"];
      const age = history.at(-1).time - point.time > 10_000 && ` · ${formatAge(point.time)}`;
      return [formatDuration(point.p50), ["median", h("span.second-series", `p99 ${formatDuration(point.p99)}`), age]];
    },
    emptyText: "Measured from paper to event, as papers flow.",
  },
  {
    label: "Lag",
    series: ["lag"],
    describePoint: (point) => (point.lag == null ? "No data" : formatCount(point.lag, "paper")),
    getReading: ({ lag, catch_up }) => [formatInteger(lag), lag && catch_up ? `waiting, ${formatDuration(catch_up * 1000)} to catch up` : "waiting"],
    emptyText: "Measuring…",
  },
];

export default function mountOperations(main, signal) {
  const [status, warnings, metrics] = [h("div.status"), h("div.warnings"), h("div.metrics")];
  const [partitions, workers, changes] = [h("div"), h("div"), h("div")];
  const gauges = GAUGES.map(createGauge);
  const summary = h("div.stack", metrics, h("div.thirds", gauges.map((gauge) => gauge.element)));
  const group = h("div.stack.side", createCard("Lag by partition", "Papers waiting, time to catch up", partitions), createCard("Workers", null, workers));
  const activity = h("div.stack.side", createCard("Recent changes", null, changes), createLiveFeed(3, signal));
  const content = h("div.stack", { hidden: true }, summary, h("div.columns", group, activity));
  main.append(h("h1.visually-hidden", "Operations"), status, warnings, content);

  subscribeToOperations((operations) => {
    const { state, why } = operations.health;
    const isStale = operations.time > 0 && ["offline", "connecting"].includes(state);
    const note = isStale ? `Figures as of ${formatTime(operations.time)}` : operations.group && `${operations.input_topic} → ${operations.output_topic}`;
    status.dataset.state = state;
    render(status, h("strong", STATE_LABELS[state]), h("span", formatCodeSpans(why)), h("span.note", note));
    render(warnings, operations.warnings?.map((warning) => createWarning(warning, why)));
    content.hidden = !operations.time;
    if (content.hidden) return;
    for (const element of [summary, group]) element.classList.toggle("stale", isStale);
    render(metrics, createMetrics(operations));
    gauges.forEach((gauge) => gauge.update(operations));
    render(partitions, createPartitionGrid(operations.partitions));
    render(workers, createWorkerTable(operations.workers));
    render(changes, createChangeList(operations.changes));
  }, signal);
}

/** The part of a warning that the status line already shows is omitted. */
function createWarning({ kind, cause, remedy }, statusText) {
  const link = ["dead_letters", "expired"].includes(kind) && [" ", h("a", { href: "#/dead" }, "Open the dead letters")];
  const [causeText, remedyText] = [cause, remedy].map((text) => (statusText.includes(text) ? "" : text));
  return (causeText || remedyText) && h("p.warning", causeText && `${causeText} `, remedyText && [h("b", "Next step: "), formatCodeSpans(remedyText), link]);
}

function createGauge(definition) {
  const chart = createChart(definition);
  const reading = h("p.reading");
  function update(operations) {
    const [value, unit] = definition.getReading(operations);
    render(reading, h("strong", value), h("span.muted", unit));
    chart.draw(operations.history);
  }
  return { element: createCard(definition.label, null, reading, chart.element), update };
}

function createMetrics({ published, lag, untopiced, sampled, dead_letters, workers, group }) {
  return [
    createMetric("Processed", formatInteger(published - lag), `of ${formatInteger(published)} published`),
    createMetric("With no topic", untopiced == null ? "–" : formatPercent(untopiced), sampled ? `of ${formatCount(sampled, "recent paper")}` : "no papers yet"),
    createMetric("Dead letters", formatInteger(dead_letters), dead_letters ? h("a", { href: "#/dead" }, "Inspect and redrive") : "none unresolved"),
    createMetric("Workers", formatInteger(workers.length), `in the group ${group}`),
  ];
}

function createPartitionGrid(partitions) {
  if (!partitions.length) return createEmptyState("The input topic does not exist");
  const maxLag = Math.max(1, ...partitions.map(({ lag }) => lag));
  const createCell = ({ partition, lag, end, committed, catch_up }) =>
    h(
      lag ? "li.lagging" : "li",
      { "--share": lag / maxLag, title: `Partition ${partition}: committed ${committed == null ? "nothing" : formatInteger(committed)}, end ${formatInteger(end)}` },
      h("span.note", `#${partition}`),
      h("strong", formatInteger(lag)),
      h("span.note", !lag ? "caught up" : catch_up == null ? "waiting" : formatDuration(Math.max(1, catch_up) * 1000)),
    );
  return h("ol.partitions", partitions.map(createCell));
}

function createWorkerTable(workers) {
  if (!workers.length) return createEmptyState("No worker is in the group");
  const createRow = (worker) =>
    h(
      "tr",
      h("td", worker.name, worker.stalled && h("div", h("code.reason", "stalled")), worker.serving && h("div.note", "serves this page")),
      h("td", formatRanges(worker.partitions) || h("span.muted", "none")),
      h("td", worker.models.map((model) => h("div", h("span.muted", `${model.kind} `), h("code", model.version)))),
    );
  const header = h("tr", ["Host/process", "Partitions", "Models"].map((name) => h("th", name)));
  return h("table.workers", h("thead", header), h("tbody", workers.map(createRow)));
}

function createChangeList(changes) {
  if (!changes.length) return h("p.muted", "No change of workers, partitions or broker since this worker started.");
  const createItem = ({ time, kind, message }) => h("li", { "data-state": CHANGE_STATES[kind] ?? "" }, h("time.note", formatTime(time)), h("span", message));
  return h("ol.changes", { tabindex: 0, "aria-label": "Recent changes, newest first" }, changes.map(createItem));
}
