import { TrackMap } from "./map.js";
import { completeTerms, get, latest, make, trackItems } from "./parts.js";

const byId = (id) => document.getElementById(id);
const [query, heading, hits, panel] = ["query", "heading", "hits", "panel"].map(byId);
const health = await get("health");
const answers = (name) => health.answers.includes(name);

// `find` gives a heading and some tracks, or fails with a message for the user.
const list = latest(async (current, find) => {
  let found;
  try {
    found = await find();
  } catch (error) {
    found = { title: error.message, tracks: [], failed: true };
  }
  if (!current()) return;
  Object.assign(heading, { textContent: found.title, className: found.failed ? "error" : "" });
  hits.replaceChildren(...trackItems(found.tracks, pick));
  map.show({ marks: (found.marks ?? []).map(({ place }) => place).filter(Boolean) });
  if (found.open && found.tracks.length) pick(found.tracks[0].track);
});

function search(text) {
  query.value = text;
  const words = text.split(/\s+/).filter(Boolean);
  const without = words.filter((word) => /^-./.test(word));
  map.show({ box: null });
  list(async () => {
    const q = words.filter((word) => !without.includes(word)).join(" ");
    const tracks = await get("search", { q, without: without.map((word) => word.slice(1)), top: 40, explain: true });
    const marks = tracks.length ? await get("places", { track: tracks.map(({ track }) => track) }) : [];
    return { title: tracks.length ? `Best for “${text}”` : `Nothing for “${text}”`, tracks, marks };
  });
}

function listRegion(box, open, title) {
  list(async () => {
    const { count, tracks } = await get("region", { ...box, most: 100 });
    const shown = count > tracks.length ? `; the ${tracks.length} nearest its centre` : "";
    return { title: title ?? `${count.toLocaleString()} ${count === 1 ? "track" : "tracks"} in this region${shown}`, tracks, open };
  });
}

function section(title, items, content) {
  return items.length ? [make("h3", {}, title), content] : [];
}

function chips(title, words, kind = "") {
  const buttons = words.map((word) => make("button", { onclick: () => search(word), disabled: !answers("search") }, word));
  return section(title, words, make("div", { className: `chips ${kind}` }, buttons));
}

function bar(label, value, share) {
  const line = share === undefined ? null : make("div");
  line?.style.setProperty("--share", `${100 * share}%`);
  return make("div", { className: "bar" }, make("span", {}, label), make("small", {}, value), line);
}

const pick = latest(async (current, track) => {
  const optional = (name, more) => (answers(name) ? get(name, { track, ...more }).catch(() => []) : []);
  const [about, suggested, similar, [mood]] = await Promise.all([
    get("track", { track }).catch((error) => ({ error })),
    optional("annotate", { top: 6 }),
    optional("similar", { top: 8 }),
    optional("mood"),
  ]);
  if (!current()) return;
  if (about.error) return panel.replaceChildren(make("p", { className: "error" }, about.error.message));
  const scales = Object.entries(mood ?? {}).filter(([, value]) => typeof value === "number");
  const focused = panel.contains(document.activeElement);
  panel.replaceChildren(
    make("h2", {}, about.title ?? track),
    make("small", {}, [about.artist, about.genre, about.title && track].filter(Boolean).join(" · ")),
    ...(about.audio ? [make("audio", { controls: true, src: `api/audio?${new URLSearchParams({ track })}` })] : []),
    ...chips("Tags", about.tags.slice(0, 14)),
    ...chips("Suggested", suggested.map(({ tag }) => tag), "suggested"),
    ...section("Mood", scales, make("div", {}, scales.map(([name, value]) => bar(name, value.toFixed(2))))),
    ...section("Aspects", about.aspects, make("div", {}, about.aspects.map(({ terms, share }) => bar(terms.join(", "), `${Math.round(100 * share)}%`, share)))),
    ...section("Similar", similar, make("ol", { className: "tracks" }, trackItems(similar, pick))),
  );
  if (focused) panel.focus();
  for (const button of hits.querySelectorAll("button")) button.ariaCurrent = String(button.dataset.track === track);
  map.show({ chosen: about.place });
});

const map = new TrackMap(byId("map"), listRegion);
byId("zoom-in").onclick = () => map.zoom(1.4);
byId("zoom-out").onclick = () => map.zoom(1 / 1.4);
byId("fit").onclick = () => map.fit();
byId("about").textContent = `${health.tracks.toLocaleString()} ${health.generated_data ? "generated " : ""}tracks · ${health.model}`;
byId("search").onsubmit = (event) => {
  event.preventDefault();
  if (query.value.trim()) search(query.value.trim());
};
if (!answers("search")) Object.assign(query, { disabled: true, placeholder: "This run cannot search: pick tracks on the map" });
completeTerms(query, byId("completions"));
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== query) {
    event.preventDefault();
    query.select();
  }
});

map.load(...(await Promise.all([get("points"), get("map")])));
const [left, bottom, right, top] = map.bounds;
if (!heading.textContent && !query.value) listRegion({ left, bottom, right, top }, false, "From the middle of the map");
document.body.dataset.ready = "true";
