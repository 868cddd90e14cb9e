// Requests, and pieces of the page. Users' text only ever becomes text nodes.

export async function get(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const response = await fetch(`api/${path}?${new URLSearchParams(pairs)}`);
  if (!response.ok) throw new Error((await response.json()).detail);
  return path === "points" ? new Float32Array(await response.arrayBuffer()) : response.json();
}

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

// Wraps an async function, which gets a test of whether it is still the latest call.
export function latest(action) {
  let calls = 0;
  return (...values) => {
    const mine = ++calls;
    return action(() => mine === calls, ...values);
  };
}

export function trackItems(tracks, onPick) {
  return tracks.map(({ track, title, artist, why }) => {
    const reason = why?.replace(/^tags: |; aspect \d+:.*$/g, "");
    const button = make(
      "button",
      { onclick: () => onPick(track), onkeydown: stepThroughList, title: why ?? "" },
      make("b", {}, title ?? track),
      artist && make("small", {}, artist),
      reason && make("small", { className: "why" }, reason),
    );
    button.dataset.track = track;
    return make("li", {}, button);
  });
}

function stepThroughList(event) {
  const item = event.currentTarget.parentElement;
  const next = { ArrowDown: item.nextElementSibling, ArrowUp: item.previousElementSibling }[event.key];
  if (next) {
    event.preventDefault();
    next.firstChild.focus();
  }
}

// Completes the word that is being typed.
export function completeTerms(input, list) {
  let active = -1;
  const close = () => {
    list.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
    active = -1;
  };
  const fill = latest(async (current, typed) => {
    const [, before, prefix] = typed.match(/^(.*\s-?|-?)(\S*)$/);
    const terms = prefix ? await get("terms", { prefix }) : [];
    if (!current()) return;
    close();
    list.replaceChildren(
      ...terms.map(({ term, tracks }, at) => {
        const onpointerdown = (event) => {
          event.preventDefault();
          input.value = before + (before.endsWith("-") ? term.replaceAll(" ", "-") : term);
          input.form.requestSubmit();
        };
        return make("li", { id: `term-${at}`, role: "option", onpointerdown }, term, make("small", {}, tracks.toLocaleString()));
      }),
    );
    list.hidden = !terms.length;
    input.ariaExpanded = String(!list.hidden);
  });
  input.addEventListener("input", () => fill(input.value));
  input.addEventListener("blur", () => fill(""));
  input.form.addEventListener("submit", () => fill(""));
  input.addEventListener("keydown", (event) => {
    const [options, step] = [[...list.children], { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (list.hidden) return;
    if (step) {
      active = ((active < 0 && step < 0 ? 0 : active) + step + options.length) % options.length;
      options.forEach((option, at) => (option.ariaSelected = String(at === active)));
      input.setAttribute("aria-activedescendant", options[active].id);
    } else if (event.key === "Enter" && active >= 0) options[active].onpointerdown(event);
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
  });
}
