// One current paper, with its topics and their evidence.

import { getJson } from "../api.js";
import { createHeading, startRefreshing } from "../components.js";
import { createExternalLink, h, render } from "../dom.js";
import { createExplanation, createModelCards } from "../explanation.js";
import { formatTime } from "../format.js";
import { getParameter } from "../router.js";

const MAX_AUTHORS = 30;

export default function mountPaper(main, viewSignal) {
  const id = getParameter("id");
  const [title, subtitle, links, content] = [h("bdi", "Paper"), h("span"), h("div.tags.links"), h("div.columns.wide-first")];
  main.append(createHeading(title, subtitle, links), content);

  startRefreshing(3, viewSignal, content, async (signal) => {
    const details = await getJson("paper", { id }, { signal });
    const { paper } = details.event;
    document.title = `${details.title || id} · paperwire`;
    render(title, details.title || id);
    render(subtitle, formatAuthors(paper?.authors ?? []));
    render(links, details.links.map(({ label, url }) => createExternalLink(url, label)));
    // Marks need the text, which events lack when workers run with --omit paper.
    const record = paper && { id, title: paper.title, abstract: paper.abstract, keywords: paper.keywords, language: paper.language };
    content.replaceChildren(h("div.explanation", createExplanation(details, record)), h("div.stack", createRecordCard(details), createModelCards(details.event)));
    return false;
  });
}

function formatAuthors(authors) {
  const names = authors.slice(0, MAX_AUTHORS).map((author, index) => [index > 0 && "; ", h("bdi", author)]);
  return [names, authors.length > MAX_AUTHORS && ` and ${authors.length - MAX_AUTHORS} more`];
}

function createRecordCard({ event, time }) {
  const fields = [
    ["Published", event.paper?.published],
    ["Venue", event.paper?.venue],
    ["Classified", formatTime(time)],
    ["Id", h("code", event.id)],
  ].filter(([, value]) => value);
  return h("dl.card.record", fields.map(([name, value]) => [h("dt.muted", name), h("dd", value)]));
}
