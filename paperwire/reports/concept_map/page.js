// The URL fragment holds the map's zoom, concept and search, so that Back, reload and sharing restore them.

const mapData = JSON.parse(document.getElementById("data").textContent);
const mapView = new ConceptMap(document.getElementById("map"), { onNavigate: savePosition });

function savePosition(position) {
  const entries = Object.entries(position).flatMap(([name, values]) => [values].flat().filter(Boolean).map((value) => [name, value]));
  const hash = `#${new URLSearchParams(entries)}`;
  if (hash === (location.hash || "#")) return;
  // Typing a search replaces the history entry. Each zoom adds one, so that Back undoes it.
  const isSearching = position.search || new URLSearchParams(location.hash.slice(1)).has("search");
  history[isSearching ? "replaceState" : "pushState"](null, "", hash);
}

function loadPosition() {
  mapView.load(mapData, new URLSearchParams(location.hash.slice(1)));
}

addEventListener("hashchange", loadPosition);
loadPosition();

document.getElementById("theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
