// The concept map of recent papers. `ConceptMap` is the script that `paperwire map` also embeds.

import { getJson } from "../api.js";
import { createEmptyState, createHeading, createPublishHint, startRefreshing } from "../components.js";
import { h, render } from "../dom.js";
import { formatCount, formatTime } from "../format.js";
import { getPaperUrl } from "../paper-list.js";
import { getRoute, getViewUrl, setParameters } from "../router.js";

export default function mountMap(main, viewSignal) {
  const subtitle = h("span", "The concepts of the latest papers, grouped by co-occurrence.");
  const [placeholder, mapElement] = [h("div"), h("div")];
  const content = h("div.card", placeholder, mapElement);
  const progress = h("span.note", { role: "status" });
  main.append(createHeading("Concept map", subtitle, progress), content);

  let [mapTime, topicUris, mapView] = [0, {}, null];
  const getConceptLink = ({ id, label }) =>
    topicUris[id]
      ? { href: getViewUrl("topic", { topic: topicUris[id] }), text: "All papers on this topic" }
      : { href: getViewUrl("hierarchy", { search: label }), text: "Not a topic of the model: search for similar topics" };

  startRefreshing(2, viewSignal, content, async (signal) => {
    const response = await getJson("map", { after: mapTime }, { signal });
    render(progress, response.drawing && response.papers > 0 && "Mapping newer papers…");
    if (response.map) {
      content.hidden = mapElement.hidden = false; // the layout needs the element's size
      [mapTime, topicUris] = [response.time, response.topics];
      mapView ??= new ConceptMap(mapElement, { signal: viewSignal, onNavigate: setParameters, getConceptLink, getDocumentUrl: ({ id }) => getPaperUrl(id) });
      mapView.load(response.map, getRoute().parameters);
      render(subtitle, `The concepts of ${formatCount(response.papers, "recent paper")}, as of ${formatTime(response.time, 60_000)}, grouped by co-occurrence.`);
    }
    mapElement.hidden = !mapTime || response.time !== mapTime;
    render(placeholder, mapElement.hidden && createPlaceholder(response));
  });
}

function createPlaceholder({ drawing, problem }) {
  if (drawing) return createEmptyState("Building the map…", "This takes a few seconds.");
  return problem ? createEmptyState("There is no map yet", problem) : createPublishHint("No papers to map yet");
}
