// Renders an event beside the cleaned text that its evidence quotes.

import { createBarRow, createCard, createEmptyState, createErrorMessage, createTopicTags, getCategoryUrl, getTopicName, getTopicUrl, isEmerging } from "./components.js";
import { h, render } from "./dom.js";
import { formatPercent } from "./format.js";
import { createMarksToolbar, getMark, toggleMark } from "./marks.js";

const WORD_CHARACTER = /[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\p{N}]/u;
const MARK_BUTTONS = [
  { field: "subjects", symbol: "✓", verdict: "right" },
  { field: "rejected_subjects", symbol: "✗", verdict: "wrong" },
];

/** Return the evidence and topics cards. `paper` is the record that marks are stored with; null disables marks. */
export function createExplanation({ event, title, abstract, keywords }, paper) {
  const topics = [...event.topics, ...(event.emerging ?? [])].sort((a, b) => b.score - a.score);
  const text = h(
    "div.evidence",
    title && h("h3", markEvidence(title, topics)),
    [abstract, keywords].filter(Boolean).map((field) => h("p", markEvidence(field, topics))),
  );
  const [list, toolbar] = [h("div"), h("div.after")];
  let selectedIndex = null;

  function highlightEvidence(topicIndex) {
    for (const mark of text.querySelectorAll("mark")) {
      mark.classList.toggle("highlighted", mark.dataset.topics.split(" ").includes(String(topicIndex)));
    }
  }

  function selectTopic(index) {
    selectedIndex = index === selectedIndex ? null : index;
    highlightEvidence(selectedIndex);
    renderTopics();
    const mark = text.querySelector("mark.highlighted");
    if (!mark) return;
    text.scrollTop = mark.offsetTop - text.clientHeight / 3;
    mark.scrollIntoView({ block: "nearest" });
  }

  function createMarkButton(topic, { field, symbol, verdict }) {
    function onclick() {
      try {
        toggleMark(paper, topic.uri, field);
        renderTopics();
      } catch (error) {
        toolbar.append(createErrorMessage(new Error(`The mark was not saved (${error.name}). Download the marks, then clear them.`)));
      }
    }
    const label = `Mark ${getTopicName(topic)} as ${verdict}`;
    return h(`button.mark.${verdict}`, { "aria-label": label, title: label, "aria-pressed": String(getMark(paper, topic.uri) === field), onclick }, symbol);
  }

  function createTopicRow(topic, index) {
    const onHover = () => highlightEvidence(index);
    const onLeave = () => highlightEvidence(selectedIndex);
    const handlers = { onclick: () => selectTopic(index), onpointerenter: onHover, onpointerleave: onLeave, onfocus: onHover, onblur: onLeave };
    // Without the paper's text, as with --omit paper, the quotes replace the highlighting.
    const source = (text.textContent ? topic.via : topic.evidence)?.join(", ") ?? "emerging";
    return h(
      "li.bar-row",
      { "--share": topic.score },
      h("button.bar-label", { "aria-pressed": String(index === selectedIndex), ...handlers }, h(isEmerging(topic) ? "span.emerging" : "span", getTopicName(topic)), h("span.note", source)),
      h("span.number", topic.score.toFixed(2)),
      h("a.note", { href: getTopicUrl(topic), "aria-label": `Papers on ${getTopicName(topic)}` }, "Papers"),
      paper && MARK_BUTTONS.map((button) => createMarkButton(topic, button)),
    );
  }

  function renderTopics() {
    const emptyState = createEmptyState("No topic found", "Nothing in this text matches the vocabulary well enough.");
    render(list, topics.length ? h("ol.bars.scored-topics", topics.map(createTopicRow)) : emptyState);
    render(toolbar, paper && createMarksToolbar(renderTopics));
  }

  renderTopics();
  return [
    text.textContent && h("div.evidence-card", createCard("Evidence", topics.length > 0 && "Select a topic to see its words", text)),
    createCard("Topics", null, list, toolbar, event.broader.length > 0 && [h("h3.group", "Broader"), createTopicTags(event.broader)]),
  ].filter(Boolean);
}

/** Return a card for each further model in `event`, and one with its JSON. */
export function createModelCards(event) {
  return [
    event.categories && createCategoriesCard(event.categories),
    event.dewey && createDeweyCard(event.dewey),
    event.impact && createImpactCard(event.impact),
    event.author_fields && createAuthorFieldsCard(event.author_fields),
    h("details.card", h("summary", "The event as JSON"), h("pre", { tabindex: 0 }, JSON.stringify(event, null, 2))),
  ].filter(Boolean);
}

/** Wrap each quote in a mark element whose `data-topics` lists the indices of the topics that it supports. */
function markEvidence(text, topics) {
  // Lower-casing can change the length of a string, which would shift the offsets.
  const foldCase = text.toLowerCase().length === text.length ? (value) => value.toLowerCase() : (value) => value;
  const foldedText = foldCase(text);
  const indicesByOffset = new Array(text.length).fill("");
  topics.forEach((topic, index) => {
    for (const quote of new Set(topic.evidence?.filter(Boolean).map(foldCase))) {
      for (let start = foldedText.indexOf(quote); start >= 0; start = foldedText.indexOf(quote, start + quote.length)) {
        if (WORD_CHARACTER.test(text[start - 1] ?? "") || WORD_CHARACTER.test(text[start + quote.length] ?? "")) continue;
        for (let offset = start; offset < start + quote.length; offset++) indicesByOffset[offset] += ` ${index}`;
      }
    }
  });
  const container = h("span");
  for (let start = 0, end = 1; start < text.length; end++) {
    if (indicesByOffset[end] === indicesByOffset[start]) continue;
    const indices = indicesByOffset[start].trim();
    const title = indices && [...new Set(indices.split(" "))].map((index) => getTopicName(topics[index])).join(", ");
    container.append(indices ? h("mark", { "data-topics": indices, title }, text.slice(start, end)) : text.slice(start, end));
    start = end;
  }
  return container;
}

function createScoreRow(label, score) {
  return createBarRow(label, score, score.toFixed(2));
}

function createCategoriesCard(categories) {
  const createRow = ({ id, label, score }) => createScoreRow([h("a", { href: getCategoryUrl(id) }, label), h("span.note", id)], score);
  return createCard("arXiv categories", null, categories.length ? h("ol.bars", categories.map(createRow)) : h("p.muted", "No category fits this text."));
}

function createDeweyCard({ class: notation, caption, candidates }) {
  const reading = notation
    ? [h("strong", notation.padEnd(3, "x")), h("span.muted", caption ?? "the deepest class that is likely")]
    : h("span.muted", "No class is likely enough.");
  const rows = candidates.map((candidate) => createScoreRow([candidate.notation, h("span.note", candidate.caption)], candidate.score));
  return createCard("Dewey class", null, h("p.reading", reading), h("ol.bars", rows));
}

function createImpactCard({ probability, percentile }) {
  const reading = h("p.reading", h("strong", formatPercent(probability)), h("span.muted", "chance of being in the most cited tenth"));
  return createCard("Likely impact", `Percentile ${percentile}`, reading);
}

function createAuthorFieldsCard(authors) {
  if (!authors.length) return createCard("Authors' fields", null, h("p.muted", "The paper has no authors."));
  const createSection = ({ author, fields }) => [
    h("h3.group", h("bdi", author)),
    fields.length ? h("ol.bars", fields.map((field) => createScoreRow(field.label, field.score))) : h("p.note", "No prediction."),
  ];
  return createCard("Authors' fields", "Where each may work next", authors.map(createSection));
}
