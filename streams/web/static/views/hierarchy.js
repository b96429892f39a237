// The vocabulary as an expandable, searchable tree. The URL holds `search` and the `open` branches.

import { getJson } from "../api.js";
import { createEmptyState, createHeading, createTopicLink, createTopicPath, createWindowPicker, getTopicName, startRefreshing } from "../components.js";
import { h, render } from "../dom.js";
import { formatInteger } from "../format.js";
import { getParameter, getRoute, setParameters } from "../router.js";

const PATH_SEPARATOR = " > ";
const NONE_OPEN = "-"; // distinguishes a collapsed tree from the default, in which the first root is open

export default function mountHierarchy(main, viewSignal) {
  const searchInput = h("input.search", { type: "search", placeholder: "Search topics", "aria-label": "Search topics", maxlength: 200, value: getParameter("search") });
  const tree = h("div.card.tree");
  const subtitle = "A branch counts the distinct papers that have its topic or a narrower one.";
  main.append(createHeading("Hierarchy", subtitle, createWindowPicker(() => refreshNow())), searchInput, tree);

  // A topic can have several parents, so a branch is identified by the path of labels that leads to it.
  const openPaths = new Set(getRoute().parameters.getAll("open"));

  async function loadLevel(query, path, signal) {
    const { topics, more } = await getJson("hierarchy", { ...query, window: getParameter("window") }, { signal });
    if (!openPaths.size && !query.search && topics[0]?.children) openPaths.add(topics[0].label);
    const maxTotal = Math.max(1, ...topics.map((topic) => topic.total));
    const items = await Promise.all(topics.map((topic) => loadBranch(topic, [...path, topic.label], maxTotal, Boolean(query.search), signal)));
    return items.length ? h("ul", items, more > 0 && h("li.note.after", `and ${formatInteger(more)} more`)) : null;
  }

  function toggleBranch(key) {
    openPaths.delete(NONE_OPEN);
    if (!openPaths.delete(key)) openPaths.add(key);
    if (!openPaths.size) openPaths.add(NONE_OPEN);
    setParameters({ open: [...openPaths] });
    refreshNow();
  }

  async function loadBranch(topic, path, maxTotal, isSearchResult, signal) {
    const key = path.join(PATH_SEPARATOR);
    const isOpen = topic.children > 0 && openPaths.has(key);
    const attributes = { "aria-expanded": String(isOpen), "aria-label": `Topics under ${getTopicName(topic)}`, onclick: () => toggleBranch(key) };
    return h(
      "li",
      h(
        "div.bar-row",
        { "--share": topic.total / maxTotal },
        topic.children ? h("button.expander", attributes) : h("span.expander"),
        h("span.bar-label", createTopicLink(topic), isSearchResult && createTopicPath(topic.path)),
        h("span.number.muted", formatInteger(topic.count)),
        h("span.number", formatInteger(topic.total)),
      ),
      isOpen && (await loadLevel({ parent: topic.uri }, path, signal)),
    );
  }

  // The tree loads on demand only, because periodic updates would reorder branches under the pointer.
  const refreshNow = startRefreshing(3, viewSignal, tree, async (signal) => {
    const list = await loadLevel({ search: searchInput.value.trim() }, [], signal);
    const header = h("div.bar-row.note", h("span.bar-label", "Topic"), h("span.number", "Itself"), h("span.number", "Branch"));
    render(tree, list ? [header, list] : createEmptyState("No topic matches", "Try fewer or shorter words."));
    return false;
  });
  searchInput.oninput = () => {
    setParameters({ search: searchInput.value });
    refreshNow();
  };
}
