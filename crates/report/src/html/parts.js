// What the report and the playground both draw: heat-maps, pictures, and boxes that scroll. Strings
// from the data only ever become text nodes.

export const number = new Intl.NumberFormat("en");

// The shade, from 0 to 1, of a state that a model allows.
const MODEL_SHADE = 0.2;

// Each kind of state, with its mark and what that means.
export const KINDS = {
  forbidden: { mark: "✖", name: "forbidden", meaning: "the model forbids it" },
  weak: { mark: "▲", name: "weak", meaning: "no interleaving gives it" },
  sc: { mark: "●", name: "SC", meaning: "some interleaving gives it" },
  allowed: { mark: "■", name: "allowed", meaning: "a model allows it" },
  unknown: { mark: "?", name: "not classified", meaning: "no model has listed all its states" },
};
const SOUGHT = { mark: "★", name: "sought", meaning: "the condition looks for it" };
const UNSEEN = { mark: "○", name: "unseen", meaning: "the model allows it, and no run hit it" };

export const byId = (id) => document.getElementById(id);

// Makes an element. A child may be an element, a string or an array of those. One that is null,
// undefined or false is left out.
export function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

// A box that is too narrow for its content says so, and the keyboard can reach it.
export function fit(box) {
  const overflows = box.firstElementChild.offsetWidth > box.clientWidth + 1;
  box.parentElement.classList.toggle("overflows", overflows);
  if (overflows) box.tabIndex = 0;
  else box.removeAttribute("tabindex");
}

const widths = new ResizeObserver((entries) => {
  // A change of size from inside the observer would call it again in the same frame.
  requestAnimationFrame(() => {
    for (const { target } of entries) fit(target.closest(".scroll"));
  });
});

// Puts an element, which has this label, in such a box.
export function scrollable(label, content) {
  const box = el("div", { className: "scroll", role: "region", ariaLabel: label }, content);
  widths.observe(box);
  widths.observe(content);
  const hint = el("p", { className: "hint" }, "Scroll sideways for more →");
  return el("div", { className: "scroller" }, hint, box);
}

// A list of marks, each with its name and what it means.
export function key(entries) {
  const item = ({ mark, name, meaning, className = "" }) =>
    el("li", {}, el("b", { className }, mark, name && " ", name), ": ", meaning);
  return el("ul", { className: "key" }, entries.map(item));
}

// A mark, whose name a narrow screen leaves to the key.
function marked({ mark, name }, className) {
  return el("span", { className, title: name }, mark, el("span", { className: "name" }, " ", name));
}

// How often a column hit a state, shaded against the `most` that any hit any.
function hitsCell(column, state, most) {
  const count = state.hits[column.index];
  if (!count) {
    const ofModel = column.isExhaustive ? "no" : "not found";
    return el("td", { className: "hits unseen" }, column.isCounted ? "0" : ofModel);
  }
  const text = column.isCounted ? number.format(count) : "allowed";
  const cell = el("td", { className: "hits seen" }, text);
  const shade = column.isCounted ? Math.log1p(count) / Math.log1p(most) : MODEL_SHADE;
  cell.style.setProperty("--level", shade);
  return cell;
}

function stateRow(state, columns, most) {
  const marks = [marked(KINDS[state.kind], state.kind)];
  if (state.sought) marks.push(" ", marked(SOUGHT, "sought"));
  if (state.unseen) marks.push(" ", marked(UNSEEN, "unseen"));
  return el(
    "tr",
    { className: "is-" + state.kind },
    el("td", { className: "marks" }, marks),
    el("td", { className: "state" }, state.text),
    columns.map((column) => hitsCell(column, state, most)),
  );
}

// The key to the marks that some states have.
function keyOfStates(states) {
  const entries = [];
  for (const [kind, entry] of Object.entries(KINDS)) {
    if (states.some((state) => state.kind === kind)) entries.push({ ...entry, className: kind });
  }
  if (states.some((state) => state.sought)) entries.push({ ...SOUGHT, className: "sought" });
  if (states.some((state) => state.unseen)) entries.push(UNSEEN);
  return key(entries);
}

// A table of states. Each column has an `index` into their hits, a `name`, and perhaps a `note` to go
// under that. It `isCounted` if it is a run's, and not a model's. Each of the `totals` is a last row, with a
// `label` and a function that gives the `text` of a column.
export function heatMap({ states, are_exhaustive }, described, totals = []) {
  const columns = described.map((column) => ({ ...column, isExhaustive: are_exhaustive[column.index] }));
  let most = 1;
  for (const state of states) most = Math.max(most, ...state.hits);

  const heading = ({ name, note }) =>
    el("th", { scope: "col", className: "hits" }, name, note && el("small", {}, note));
  const first = el("th", { scope: "col", colSpan: 2 }, "State");
  const total = ({ label, text }) => {
    const cells = columns.map((column) => el("td", { className: "hits" }, text(column)));
    return el("tr", {}, el("th", { scope: "row", colSpan: 2 }, label), cells);
  };
  const table = el(
    "table",
    { className: "map" },
    el("thead", {}, el("tr", {}, first, columns.map(heading))),
    el("tbody", {}, states.map((state) => stateRow(state, columns, most))),
    el("tfoot", {}, totals.map(total)),
  );
  const isShaded = columns.some((column) => column.isCounted);
  const scale = isShaded && el("p", { className: "note" }, "Shading is on a log scale.");
  return el("div", {}, scrollable("States", table), keyOfStates(states), scale);
}

// A picture of an execution. It shrinks to fit, but not so far that it cannot be read.
export function picture({ svg, caption }) {
  // As an image, a picture can neither run a script nor reach the page.
  const src = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(svg);
  const image = el("img", { src, alt: caption });
  image.onload = () => image.style.setProperty("--natural", `${image.naturalWidth}px`);
  return el("figure", {}, scrollable("Picture", image), el("figcaption", {}, caption));
}
