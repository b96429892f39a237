// A time-series chart that scales with its container. The pointer or the arrow keys select a point.

import { h, render } from "./dom.js";
import { formatCompact, formatTime } from "./format.js";

const MIN_BAR_SLOTS = 12;

/**
 * Return `{ element, draw }`. `series` lists the keys of a point to plot, the primary one first.
 * `describePoint` returns the tooltip of a point. The y axis reaches at least `minAxisValue`.
 */
export function createChart({ label, series, describePoint, emptyText, formatAxis = formatCompact, hasBars = false, minAxisValue = 2 }) {
  const element = h("div.chart", { tabindex: 0, role: "group", "aria-label": `${label}. The arrow keys select a point.` });
  let points = [];
  let stepMs, formatPointTime;
  let selectedTime = null;

  const getTimeSpan = () => Math.max(points.at(-1).time - points[0].time, hasBars ? (MIN_BAR_SLOTS - 1) * stepMs : 1);

  /** Return the x coordinate of `time`, from 0 to 100. */
  function scaleX(time) {
    const margin = hasBars ? stepMs / 2 : 0;
    return 100 - (100 * (points.at(-1).time + margin - time)) / (getTimeSpan() + 2 * margin);
  }

  function renderChart() {
    const values = points.flatMap((point) => series.map((key) => point[key])).filter((value) => value != null);
    if (!values.length || (points.length < 2 && !hasBars)) return render(element, h("p.chart-empty", emptyText));
    const maxValue = roundAxisMaximum(Math.max(minAxisValue, ...values));
    const scaleY = (value) => 100 - (100 * value) / maxValue;
    const paths = hasBars ? createBars(scaleY) : series.map((key, index) => createLine(key, index, scaleY)).reverse();
    const selected = points.find((point) => point.time === selectedTime);
    const position = { "--x": selected ? scaleX(selected.time) : 0 };
    const axisTimes = [points.at(-1).time - getTimeSpan(), points.at(-1).time];
    // Calendar units vary in length, so a padded start time is moved into the middle of its unit.
    if (hasBars && stepMs >= 28 * 86_400_000) axisTimes[0] += stepMs / 2;
    render(
      element,
      h("div.chart-y", { "aria-hidden": "true" }, [maxValue, maxValue / 2, 0].map((value) => h("span", value ? formatAxis(value) : "0"))),
      h(
        "div.chart-plot",
        h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, paths),
        h("div.chart-cursor", { ...position, hidden: !selected }),
        h("output.chart-tooltip", position, selected && [h("b", describePoint(selected)), formatPointTime(selected.time)]),
      ),
      h("div.chart-x", { "aria-hidden": "true" }, axisTimes.map((time) => h("span", formatPointTime(time)))),
    );
  }

  function createBars(scaleY) {
    const halfWidth = Math.min(0.4 * (scaleX(stepMs) - scaleX(0)), 4);
    const createBar = (point) => `M${scaleX(point.time) - halfWidth} 100V${scaleY(point[series[0]])}h${2 * halfWidth}V100z`;
    return h("path.chart-bars", { d: points.filter((point) => point[series[0]]).map(createBar).join("") });
  }

  /** A null value splits the line into segments. A segment of one point is drawn as a dot. */
  function createLine(key, seriesIndex, scaleY) {
    const allSegments = [[]];
    for (const point of points) {
      if (point[key] == null) allSegments.push([]);
      else allSegments.at(-1).push([scaleX(point.time), scaleY(point[key])]);
    }
    const segments = allSegments.filter((segment) => segment.length);
    const area = segments.map((segment) => `M${segment[0][0]} 100L${segment.join("L")}V100z`);
    const createPath = (selector, pathSegments) => h(selector, { d: pathSegments.map((segment) => `M${segment.join("L")}h0`).join("") });
    return [
      seriesIndex === 0 && h("path.chart-area", { d: area.join("") }),
      createPath(`path.chart-line.series-${seriesIndex}`, segments),
      createPath(`path.chart-line.chart-dots.series-${seriesIndex}`, segments.filter((segment) => segment.length === 1)),
    ];
  }

  function selectTime(time) {
    selectedTime = time;
    renderChart();
  }

  element.onpointermove = (event) => {
    const box = element.querySelector(".chart-plot")?.getBoundingClientRect();
    if (!box) return;
    const getDistance = (point) => Math.abs(scaleX(point.time) - (100 * (event.clientX - box.left)) / box.width);
    selectTime(points.reduce((nearest, point) => (getDistance(point) < getDistance(nearest) ? point : nearest)).time);
  };
  element.onpointerleave = element.onblur = () => selectTime(null);
  element.onkeydown = (event) => {
    const index = points.findIndex((point) => point.time === selectedTime);
    const lastIndex = points.length - 1;
    const nextIndex = { ArrowLeft: index < 0 ? lastIndex : index - 1, ArrowRight: index + 1, Home: 0, End: lastIndex }[event.key];
    if (!points[nextIndex]) return;
    event.preventDefault();
    selectTime(points[nextIndex].time);
  };

  function draw(newPoints, newStepMs = 1000, newFormatTime = (time) => formatTime(time, newStepMs)) {
    [points, stepMs, formatPointTime] = [newPoints, newStepMs, newFormatTime];
    renderChart();
  }

  return { element, draw };
}

/** Round `value` up to a number whose half is also a round number. */
function roundAxisMaximum(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find((factor) => power * factor >= value * 0.999999);
}
