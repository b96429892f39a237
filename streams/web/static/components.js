// Layout components that several views share.

import { poll } from "./api.js";
import { h, render } from "./dom.js";
import { formatInteger } from "./format.js";
import { getParameter, getPeriod, getViewUrl, setParameters } from "./router.js";

const EMERGING_URI_PREFIX = "urn:paperwire:topic:";
const WINDOW_OPTIONS = [["minute", "Minute"], ["quarter", "15 min"], ["hour", "Hour"], ["day", "Day"], ["week", "Week"], ["month", "30 days"], ["", "All"]];
const BASIS_OPTIONS = [["", "Classification"], ["published", "Publication"]];

export function createHeading(title, subtitle, ...controls) {
  return h("div.heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), controls.length > 0 && h("div.controls", controls));
}

export function createCard(title, note, ...content) {
  return h("section.card", h("header", h("h2", title), note && h("div.note", note)), content);
}

export function createEmptyState(title, ...advice) {
  return h("div.empty", h("strong", title), advice.length > 0 && h("p", advice));
}

export function createPublishHint(title) {
  return createEmptyState(title, "Send some with ", h("code", "paperwire publish FILE"), ", or ", h("a", { href: "#/try" }, "try one of your own"), ".");
}

/** Return `text` with each span between backticks as a code element. */
export function formatCodeSpans(text) {
  return text.split("`").map((span, index) => (index % 2 ? h("code", span) : span));
}

export function createErrorMessage(error) {
  return h("div.error", { role: "alert" }, formatCodeSpans(error.message.replace(/^./, (letter) => letter.toUpperCase())));
}

export function createMetric(label, value, note) {
  return h("div.card.metric", h("span.muted", label), h("strong", value), h("span.note", note));
}

/** Return a list item whose bar covers `share` (0 to 1) of the label's width. */
export function createBarRow(label, share, ...values) {
  return h("li.bar-row", { "--share": share }, h("span.bar-label", label), values.map((value) => h("span.number", value)));
}

/** Events of release 0.1 have no `name`. */
export const getTopicName = (topic) => topic.name || topic.label;
export const isEmerging = (topic) => topic.uri.startsWith(EMERGING_URI_PREFIX);
export const getTopicUrl = (topic) => getViewUrl("topic", { topic: topic.uri, ...getPeriod() });
export const getCategoryUrl = (id) => getViewUrl("papers", { category: id, ...getPeriod() });

export function createTopicLink(topic, selector = "a") {
  const title = isEmerging(topic) && "An emerging topic, which the ontology lacks";
  return h(isEmerging(topic) ? `${selector}.emerging` : selector, { href: getTopicUrl(topic), title }, getTopicName(topic));
}

/** A tag shows the topic's `total`, if it has one. */
export function createTopicTags(topics, limit = Infinity) {
  const tags = topics.slice(0, limit).map((topic) => {
    const tag = createTopicLink(topic, "a.tag");
    if (topic.total) tag.append(h("span", formatInteger(topic.total)));
    return tag;
  });
  return h("div.tags", tags, topics.length > limit && h("span.note", `+${topics.length - limit}`));
}

export function createTopicPath(ancestors) {
  return h("span.path.note", ancestors.map((topic, index) => [index > 0 && " › ", createTopicLink(topic)]));
}

export const createWindowPicker = (onChange) => createPicker("window", "Classified in the last", WINDOW_OPTIONS, onChange);
export const createBasisPicker = (onChange) => createPicker("basis", "By date of", BASIS_OPTIONS, onChange);

/** Return a radio group that is bound to the URL parameter `name`. */
function createPicker(name, label, options, onChange) {
  const createOption = ([value, text]) => {
    const onchange = () => {
      setParameters({ [name]: value });
      onChange();
    };
    return h("label", h("input", { type: "radio", name, value, checked: value === getParameter(name), onchange }), text);
  };
  return h("div", { role: "radiogroup", "aria-label": label }, h("span.note", { "aria-hidden": "true" }, label), h("div.picker", options.map(createOption)));
}

/**
 * Poll `refresh(signal)`, which renders into `content`, and return a function that refreshes immediately.
 * An error is shown above `content`. The last content stays, dimmed, unless the server rejected the request.
 */
export function startRefreshing(intervalSeconds, viewSignal, content, refresh) {
  const errorContainer = h("div.notice");
  content.before(errorContainer);
  content.hidden = true;
  let controller;

  function showOutcome(error) {
    if (!error) content.hidden = false;
    else if (error.status >= 400 && error.status < 500) content.hidden = true;
    content.classList.toggle("stale", Boolean(error));
    render(errorContainer, error && createErrorMessage(error));
  }

  function refreshNow() {
    controller?.abort();
    controller = new AbortController();
    const signal = AbortSignal.any([viewSignal, controller.signal]);
    async function refreshContent() {
      const result = await refresh(signal);
      showOutcome(null);
      return result;
    }
    poll(intervalSeconds, signal, refreshContent, showOutcome);
  }

  refreshNow();
  return refreshNow;
}
