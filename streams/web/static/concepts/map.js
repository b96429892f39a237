// A zoomable treemap of concepts, shared by the dashboard and the standalone page. Text is inserted only as text nodes.
"use strict";

var ConceptMap = (() => {
  const LABEL_SEPARATOR = " · ";
  const MAX_LISTED = 12;
  const MAX_SEARCH_RESULTS = 40;

  function createElement(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (name === "onclick") element.onclick = value;
      else if (value) element.setAttribute(name, value);
    }
    element.append(...children.filter(Boolean));
    return element;
  }

  const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const foldText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s\-‐‑–]+/g, " ");
  const createList = (items) => createElement("ul", {}, ...items.map((children) => createElement("li", {}, ...children)));
  const createSection = (title, items) => (items.length ? [createElement("h3", {}, title), createList(items)] : []);
  const createNote = (...children) => createElement("p", { class: "cm-muted" }, ...children);
  // `sentimentCounts` is always [negative, neutral, positive]. The map's JSON calls it `tally`.
  const formatSentiment = ([negative, neutral, positive]) =>
    `${positive.toLocaleString("en")} positive, ${negative.toLocaleString("en")} negative, ${neutral.toLocaleString("en")} neutral`;

  /** The hue is the majority polarity, and the saturation is the agreement, smoothed towards 0 for small counts. */
  function setSentimentColour(element, [negative, , positive]) {
    element.classList.add(positive >= negative ? "cm-positive" : "cm-negative");
    element.style.setProperty("--cm-agreement", `${(100 * Math.abs(positive - negative)) / (positive + negative + 2)}%`);
    return element;
  }

  /** Return `[left, top, width, height]` for each node, by the squarified layout of Bruls, Huizing and van Wijk. */
  function computeLayout(nodes, width, height) {
    const scale = (width * height) / nodes.reduce((sum, node) => sum + node.area, 0);
    const areas = nodes.map((node) => node.area * scale);
    const boxes = [];
    let [x, y] = [0, 0];
    while (boxes.length < areas.length) {
      const isColumn = width - x >= height - y;
      const length = isColumn ? height - y : width - x;
      const start = boxes.length;
      const getWorstAspectRatio = (sum, last) => Math.max((length ** 2 * areas[start]) / sum ** 2, sum ** 2 / (length ** 2 * areas[last]));
      let [end, sum] = [start + 1, areas[start]];
      while (end < areas.length && getWorstAspectRatio(sum + areas[end], end) <= getWorstAspectRatio(sum, end - 1)) sum += areas[end++];
      const thickness = sum / length;
      let offset = isColumn ? y : x;
      for (const area of areas.slice(start, end)) {
        boxes.push(isColumn ? [x, offset, thickness, area / thickness] : [offset, y, area / thickness, thickness]);
        offset += area / thickness;
      }
      if (isColumn) x += thickness;
      else y += thickness;
    }
    return boxes;
  }

  function setBox(element, box) {
    ["left", "top", "width", "height"].forEach((property, index) => (element.style[property] = `${box[index]}px`));
    return element;
  }

  /** Return the nodes in preorder. Each gains `parent`, `path`, `area` and `concepts`, and each concept `neighbours`. */
  function indexNodes(data) {
    const nodes = [];
    const conceptsById = new Map();
    function visitNode(source, ancestors) {
      const node = { ...source, sentimentCounts: source.tally, parent: ancestors.at(-1), names: [source.label, ...(source.variants ?? [])].map(foldText) };
      node.path = [...ancestors, node];
      nodes.push(node);
      node.children = source.children?.map((child) => visitNode(child, node.path));
      node.children?.sort((a, b) => b.area - a.area);
      // The square root keeps one frequent concept from making its neighbours unreadably small.
      node.area = node.children?.reduce((sum, child) => sum + child.area, 0) ?? Math.sqrt(node.size);
      node.concepts = node.children?.flatMap((child) => child.concepts) ?? [node];
      if (!node.children) conceptsById.set(node.id, Object.assign(node, { neighbours: [] }));
      return node;
    }
    visitNode(data, []);
    for (const [leftId, rightId, weight, ...sentimentCounts] of data.links) {
      conceptsById.get(leftId).neighbours.push({ concept: conceptsById.get(rightId), weight, sentimentCounts });
      conceptsById.get(rightId).neighbours.push({ concept: conceptsById.get(leftId), weight, sentimentCounts });
    }
    return nodes;
  }

  /** Count the sentences of `node`: all of them at the root, and otherwise those on links within `community`. */
  function countSentiment(community, node) {
    if (!community.parent) return node.sentimentCounts;
    const totals = [0, 0, 0];
    for (const concept of node.concepts) {
      for (const { concept: neighbour, sentimentCounts } of concept.neighbours) {
        const isDuplicate = neighbour.path.includes(node) && neighbour.id < concept.id;
        if (neighbour.path.includes(community) && !isDuplicate) sentimentCounts.forEach((count, index) => (totals[index] += count));
      }
    }
    return totals;
  }

  /**
   * Options:
   *   onNavigate(parameters)   receives `{ zoom, concept, search }`, to be stored in the URL and passed to `load`
   *   getConceptLink(concept)  optional; returns `{ href, text }` for a concept's details
   *   getDocumentUrl(source)   optional; replaces the document's own URL
   *   signal                   optional; removes the global listeners
   */
  return class {
    constructor(element, options) {
      this.options = options;
      this.textContext = document.createElement("canvas").getContext("2d");
      this.breadcrumbs = createElement("ol", { class: "cm-breadcrumbs" });
      this.searchInput = createElement("input", { class: "cm-search", type: "search", placeholder: "Search concepts (press /)", "aria-label": "Search concepts" });
      this.tiles = createElement("div", { class: "cm-tiles", role: "group", "aria-label": "Map" });
      this.panel = createElement("section", { class: "cm-panel", "aria-label": "Details", "aria-live": "polite", tabindex: "0" });
      const legend = createElement("p", { class: "cm-legend cm-muted" }, "Negative", createElement("span", { class: "cm-ramp" }),
        "Positive. The stronger the colour, the more the sentences agree. Area grows with the documents that name a concept.");
      this.body = createElement("div", { class: "cm-body" }, this.tiles, this.panel, legend);
      const toolbar = createElement("div", { class: "cm-toolbar" }, createElement("nav", { "aria-label": "Breadcrumbs" }, this.breadcrumbs), this.searchInput);
      element.classList.add("concept-map");
      element.replaceChildren(toolbar, this.body);
      document.addEventListener("keydown", (event) => this.handleKey(event), { signal: options.signal });
      this.searchInput.addEventListener("input", () => {
        this.renderPanel();
        this.saveState();
      });
      const observer = new ResizeObserver(() => this.node && this.renderTiles());
      observer.observe(this.tiles);
      options.signal?.addEventListener("abort", () => observer.disconnect());
    }

    /** Show `data` at the position in `parameters` (URLSearchParams), or at its nearest ancestor that still exists. */
    load(data, parameters) {
      this.data = data;
      this.nodes = indexNodes(data);
      const [root] = this.nodes;
      const findCommunity = (parent, label) => parent.children.find((node) => node.children && node.label === label) ?? parent;
      const concept = root.concepts.find((node) => node.label === parameters.get("concept"));
      this.node = concept ?? parameters.getAll("zoom").reduce(findCommunity, root);
      this.searchInput.value = parameters.get("search") ?? "";
      this.render();
    }

    get community() {
      return this.node.children ? this.node : this.node.parent;
    }

    saveState() {
      const zoom = this.community.path.slice(1).map((node) => node.label);
      this.options.onNavigate({ zoom, concept: this.node.children ? "" : this.node.label, search: this.searchInput.value });
    }

    selectNode(node) {
      const focusPath = (node.children ? this.node : node).path;
      this.node = node;
      this.searchInput.value = "";
      this.render();
      this.saveState();
      this.panel.scrollTop = 0;
      const tileIndex = this.community.children.findIndex((child) => focusPath.includes(child));
      this.tiles.children[Math.max(tileIndex, 0)].focus({ preventScroll: true });
      const isPanelBelow = this.panel.offsetTop > this.tiles.offsetTop;
      if (node.children) this.breadcrumbs.scrollIntoView({ block: "nearest" });
      else this.panel.firstChild.scrollIntoView({ block: isPanelBelow ? "start" : "nearest" });
    }

    handleKey(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const isSearching = event.target === this.searchInput;
      if (event.key === "Escape" && this.searchInput.value) this.selectNode(this.node);
      else if (event.key === "Escape" && this.node.parent) this.selectNode(this.node.parent);
      else if (event.key === "Enter" && isSearching && this.searchInput.value.trim()) this.panel.querySelector("button")?.click();
      else if (event.key === "ArrowDown" && isSearching) this.panel.querySelector("button")?.focus();
      else if (event.key === "/" && !isSearching) this.searchInput.focus();
      else if (event.key.startsWith("Arrow") && event.target.matches(".cm-tile")) {
        event.target[/Right|Down/.test(event.key) ? "nextSibling" : "previousSibling"]?.focus();
      } else return;
      event.preventDefault();
    }

    createNodeLink(node) {
      return createElement("button", { class: "cm-link-button", type: "button", onclick: () => this.selectNode(node) }, node.label);
    }

    render() {
      this.breadcrumbs.replaceChildren(...this.community.path.map((node) => createElement("li", {}, this.createNodeLink(node))));
      this.breadcrumbs.lastChild.firstChild.setAttribute("aria-current", "location");
      this.tiles.style.setProperty("--cm-count", this.community.children.length);
      this.renderTiles();
      this.renderPanel();
    }

    renderTiles() {
      const nodes = this.community.children;
      const focusedIndex = [...this.tiles.children].indexOf(document.activeElement);
      this.fontFamily = getComputedStyle(this.tiles).fontFamily;
      const boxes = computeLayout(nodes, this.tiles.clientWidth || 1, this.tiles.clientHeight || 1);
      this.tiles.replaceChildren(...nodes.map((node, index) => this.createTile(node, boxes[index])));
      nodes.forEach((node, index) => this.renderPreview(this.tiles.children[index], node));
      this.tiles.children[focusedIndex]?.focus({ preventScroll: true });
    }

    createTile(node, box) {
      const sentimentCounts = countSentiment(this.community, node);
      const sizeText = node.children ? formatCount(node.concepts.length, "concept") : formatCount(node.size, "document");
      const description = `${node.label}: ${sizeText}; ${formatSentiment(sentimentCounts)}`;
      const attributes = {
        class: "cm-tile", type: "button", title: description, "aria-label": description,
        "aria-current": node === this.node && "true", onclick: () => this.selectNode(node),
      };
      const [firstName, ...otherNames] = node.label.split(LABEL_SEPARATOR);
      const [width, height] = [box[2] - 16, box[3] - 12];
      const fontSize = [18, 16, 14, 13, 12, 11].find((size) => this.measureHeight(firstName, width, size, 600) <= Math.min(height, 60)) ?? 10;
      const name = createElement("span", { class: "cm-name" }, firstName);
      name.style.fontSize = `${fontSize}px`;
      const freeHeight = height - this.measureHeight(firstName, width, fontSize, 600);
      const notes = [otherNames.join(LABEL_SEPARATOR), otherNames[0], !node.children && sizeText];
      const note = notes.find((text) => text && this.measureHeight(text, width, 12) <= freeHeight);
      const preview = node.children && createElement("span", { class: "cm-preview" });
      const tile = createElement("button", attributes, name, note && createElement("span", { class: "cm-note" }, note), preview);
      return setBox(setSentimentColour(tile, sentimentCounts), box);
    }

    /** Draw the children of a community in the area of its tile that the name leaves free. */
    renderPreview(tile, node) {
      const preview = tile.querySelector(".cm-preview");
      if (!preview || preview.clientHeight < 24) return;
      const boxes = computeLayout(node.children, preview.clientWidth, preview.clientHeight);
      preview.append(...node.children.map((child, index) => {
        const [, , width, height] = boxes[index];
        const name = child.label.split(LABEL_SEPARATOR).find((text) => this.measureHeight(text, width - 8, 11) <= height - 4);
        return setBox(setSentimentColour(createElement("span", { class: "cm-subtile" }, name), countSentiment(this.community, child)), boxes[index]);
      }));
    }

    /** Return the height in pixels of `text` wrapped to `width`, or Infinity if one word exceeds `width`. */
    measureHeight(text, width, fontSize, fontWeight = 400) {
      this.textContext.font = `${fontWeight} ${fontSize}px ${this.fontFamily}`;
      const isTooWide = (line) => this.textContext.measureText(line.trimEnd()).width > width;
      let [lineCount, line] = [1, ""];
      for (const word of text.split(/(?<=[ -])/)) {
        if (isTooWide(word)) return Infinity;
        if (isTooWide(line + word)) [lineCount, line] = [lineCount + 1, ""];
        line += word;
      }
      return lineCount * fontSize * 1.2;
    }

    renderPanel() {
      const query = foldText(this.searchInput.value).trim();
      this.body.classList.toggle("cm-searching", Boolean(query));
      const createDetails = this.node.children ? this.createCommunityDetails : this.createConceptDetails;
      this.panel.replaceChildren(...(query ? this.createSearchResults(query) : createDetails.call(this, this.node)).filter(Boolean));
    }

    createEntry(node, sentimentCounts, note) {
      const swatch = setSentimentColour(createElement("span", { class: "cm-swatch", title: formatSentiment(sentimentCounts) }), sentimentCounts);
      const text = createElement("span", {}, this.createNodeLink(node), " ", createElement("span", { class: "cm-muted" }, note));
      return [createElement("span", { class: "cm-entry" }, swatch, text)];
    }

    createSearchResults(query) {
      const words = query.split(" ");
      const scoreName = (name) => (name === query ? 3 : ` ${name}`.includes(` ${query}`) ? 2 : Number(words.every((word) => name.includes(word))));
      const matches = this.nodes[0].concepts.map((node) => ({ node, score: Math.max(...node.names.map(scoreName)) })).filter(({ score }) => score);
      matches.sort((a, b) => b.score - a.score || b.node.size - a.node.size);
      return [
        createElement("h2", {}, matches.length ? `${formatCount(matches.length, "concept")} found` : "No concept found"),
        !matches.length && createNote("The map leaves out terms that are very rare or very common. Try a shorter word."),
        matches.length > MAX_SEARCH_RESULTS && createNote(`These are the best ${MAX_SEARCH_RESULTS}.`),
        createList(matches.slice(0, MAX_SEARCH_RESULTS).map(({ node }) => this.createEntry(node, node.sentimentCounts, `in ${node.path[1].label}`))),
      ];
    }

    createCommunityDetails(community) {
      const largestConcepts = community.concepts.toSorted((a, b) => b.size - a.size).slice(0, MAX_LISTED);
      const createEntries = (nodes, formatNote) => nodes.map((node) => this.createEntry(node, countSentiment(community, node), formatNote(node)));
      return [
        createElement("h2", {}, community.label),
        createNote(`${formatCount(community.concepts.length, "concept")}. Sentiment: ${formatSentiment(countSentiment(community, community))}.`),
        createNote(community.parent ? "Colours now count only the sentences that link these concepts. Escape zooms out."
          : "Choose a tile to zoom in, down to a concept and its sentences."),
        ...createSection("Communities", createEntries(community.children.filter((node) => node.children), (node) => formatCount(node.concepts.length, "concept"))),
        ...createSection("Most named", createEntries(largestConcepts, (node) => formatCount(node.size, "document"))),
      ];
    }

    createConceptDetails(concept) {
      const neighbours = concept.neighbours.toSorted((a, b) => b.weight - a.weight).slice(0, MAX_LISTED);
      const createExample = ({ text: [before, name, after], sentiment, source }) => {
        const polarity = ["negative", "neutral", "positive"][sentiment + 1];
        const citation = createNote(`${polarity} · `, this.createCitation(source));
        return [createElement("blockquote", { class: `cm-${polarity}` }, before, createElement("mark", {}, name), after, citation)];
      };
      const createNeighbour = ({ concept: neighbour, sentimentCounts }) =>
        this.createEntry(neighbour, sentimentCounts, formatCount(sentimentCounts.reduce((sum, count) => sum + count), "sentence"));
      const link = this.options.getConceptLink?.(concept);
      return [
        createElement("h2", {}, concept.label),
        createNote(`Named in ${formatCount(concept.size, "document")}. Sentences: ${formatSentiment(concept.sentimentCounts)}.`),
        concept.variants.length && createNote(`Also written: ${concept.variants.join(", ")}.`),
        link && createElement("p", {}, createElement("a", { href: link.href }, link.text)),
        ...createSection("Examples", concept.examples.map(createExample)),
        ...createSection("Documents", concept.papers.map((sourceIndex) => [this.createCitation(sourceIndex, true)])),
        ...createSection("Occurs with", neighbours.map(createNeighbour)),
      ];
    }

    createCitation(sourceIndex, shouldShowId) {
      const source = this.data.sources[sourceIndex];
      const externalLink = /^https?:\/\//i.test(source.url) && { href: source.url, target: "_blank", rel: "noopener noreferrer" };
      const attributes = this.options.getDocumentUrl ? { href: this.options.getDocumentUrl(source) } : externalLink;
      const title = source.title || source.id;
      const id = shouldShowId && createElement("span", { class: "cm-muted" }, ` ${source.local_id ?? source.id}`);
      return createElement("span", {}, attributes ? createElement("a", attributes, title) : title, id);
    }
  };
})();
