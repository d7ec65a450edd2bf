"use strict";
// Draws the report from its block of data. Strings from the data only ever become text nodes.

const page = JSON.parse(document.getElementById("data").textContent);
// The headings of the columns that the tables have. Heat-maps have the others too.
const tabulated = page.columns.slice(0, page.tabulated);
const byName = new Map(page.tests.map((test) => [test.name, test]));
const number = new Intl.NumberFormat("en");
const natural = new Intl.Collator("en", { numeric: true });

// A table starts with this many rows, so that thousands of tests open at once.
const ROWS = 250;
// Each request for more rows multiplies their number by this.
const GROWTH = 4;
// A finding links to this many of its tests.
const LINKS = 20;
// An initial state or a condition starts folded away if it has this many characters.
const LONG_TEXT = 60;
// The shade, from 0 to 1, of a state that a model allows.
const MODEL_SHADE = 0.2;
// Stands for the column of names, where the other columns have their indices.
const NAME_COLUMN = -1;

// Each label starts with its kind's mark.
const KINDS = {
  forbidden: "✖ forbidden",
  weak: "▲ weak",
  sc: "● SC",
  allowed: "■ allowed",
  unknown: "? not classified",
};
const TONES = { passed: "✔", open: "?", failed: "✖" };
const VERDICTS = ["Ok", "No", "Undef", "Loop"];

// For each table: the column that it is sorted by, if any, and how many rows it shows.
const views = page.batches.map(() => ({ column: null, descending: false, rows: ROWS }));

const byId = (id) => document.getElementById(id);

// Makes an element. A child may be an element, a string or an array of those. One that is null,
// undefined or false is left out.
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

const link = (name) => el("a", { href: "#" + encodeURIComponent(name) }, name);
const onHardware = (test, column) => test.cells[column]?.origin === "hardware";
const showed = (test, column, kind) => test.cells[column]?.kinds.includes(kind);
const familyOf = (test) => test.original ?? test.name;

// The tables.

// Whether a test passes the two filters: some text in lower case, and a choice from the menu.
function matches(test, text, only) {
  const description = `${test.name} ${test.doc ?? ""}`.toLowerCase();
  if (!description.includes(text)) return false;
  if (only === "") return true;
  if (only === "unseen") return test.unseen;
  if (VERDICTS.includes(only)) return test.cells.some((cell) => cell?.verdict.includes(only));
  return test.cells.some((_, column) => showed(test, column, only));
}

// What follows a result's numbers.
function noteOn(cell) {
  if (cell.origin === "model") return " states";
  return cell.folded ? " folded" : "";
}

function resultCell(test, column) {
  const cell = test.cells[column];
  if (!cell) return el("td", { className: "unseen" }, "–");
  const worst = ["forbidden", "weak"].find((kind) => showed(test, column, kind));
  const title = worst ? `has a ${worst} state` : "";
  const mark = worst ? " " + KINDS[worst][0] : "";
  const verdict = el("b", { className: worst ?? "" }, cell.verdict + mark);
  const counts = `${number.format(cell.found)} / ${number.format(cell.total)}`;
  return el("td", { title }, verdict, counts, el("small", {}, noteOn(cell)));
}

// The share of a result's outcomes that its condition looks for. No result is less than any share.
function shareFound(cell) {
  if (!cell) return -1;
  return cell.found / (cell.total || 1);
}

function sorted(tests, { column, descending }) {
  if (column === null) return tests;
  const inNameOrder = (a, b) => natural.compare(a.name, b.name);
  const inShareOrder = (a, b) => shareFound(a.cells[column]) - shareFound(b.cells[column]);
  const order = column === NAME_COLUMN ? inNameOrder : inShareOrder;
  return tests.toSorted((a, b) => (descending ? order(b, a) : order(a, b)));
}

// A heading that sorts by its column: names from the first, and results from the greatest. Choosing
// it again turns the order round.
function heading(view, column, text) {
  const onclick = () => {
    view.descending = view.column === column ? !view.descending : column !== NAME_COLUMN;
    view.column = column;
    drawTables();
  };
  let ariaSort = "none";
  if (view.column === column) ariaSort = view.descending ? "descending" : "ascending";
  const button = el("button", { type: "button", onclick }, text);
  return el("th", { scope: "col", ariaSort }, button);
}

function testRow(test) {
  const results = tabulated.map((_, column) => resultCell(test, column));
  return el("tr", {}, el("td", {}, link(test.name)), results);
}

function moreButton(view, hiddenRows) {
  const onclick = () => {
    view.rows *= GROWTH;
    drawTables();
  };
  const text = `Show more (${number.format(hiddenRows)} left)`;
  return el("button", { type: "button", className: "more", onclick }, text);
}

function batchTable(title, view, tests) {
  const caption = el("h2", {}, title, " ", el("small", {}, number.format(tests.length)));
  const headings = tabulated.map((name, column) => heading(view, column, name));
  const head = el("thead", {}, el("tr", {}, heading(view, NAME_COLUMN, "Test"), headings));
  const shown = sorted(tests, view).slice(0, view.rows);
  const body = el("tbody", {}, shown.map(testRow));
  const section = el("section", {}, caption, el("table", {}, head, body));
  if (tests.length > view.rows) section.append(moreButton(view, tests.length - view.rows));
  return section;
}

function drawTables() {
  const text = byId("filter").value.trim().toLowerCase();
  const only = byId("only").value;
  const tests = page.tests.filter((test) => matches(test, text, only));
  const total = number.format(page.tests.length);
  byId("matches").value = `${number.format(tests.length)} of ${total} tests`;
  const tables = [];
  for (const [batch, title] of page.batches.entries()) {
    const own = tests.filter((test) => test.batch === batch);
    if (own.length > 0) tables.push(batchTable(title, views[batch], own));
  }
  byId("tables").replaceChildren(...tables);
}

// One test's own view.

// The test with its listing, heat-map and picture.
async function unpacked(test) {
  const bytes = Uint8Array.from(atob(page.packs[test.pack]), (letter) => letter.charCodeAt(0));
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const pack = await new Response(inflated).json();
  return { ...test, ...pack[test.name] };
}

// A line of a listing, whose first character says whether hardening added or removed it.
function codeLine(text) {
  const mark = text[0];
  const tag = { "+": "ins", "-": "del" }[mark] ?? "span";
  return el(tag, {}, `${mark} ${text.slice(1)}`);
}

function threadCode(lines, thread) {
  return el("div", {}, el("b", {}, `  P${thread}`), lines.map(codeLine));
}

function foldable(label, text) {
  if (!text) return null;
  const open = text.length < LONG_TEXT;
  return el("details", { open }, el("summary", {}, label), el("code", {}, text));
}

function listingParts(listing) {
  if (!listing) return el("p", { className: "note" }, "The report was not given this test's file.");
  return [
    el("div", { className: "threads" }, listing.threads.map(threadCode)),
    foldable("Initial state", listing.init),
    foldable("Condition", listing.condition),
  ];
}

function codeCard(test, current) {
  // A hardened batch has a title such as "F: fences", and the test's name has the letter already.
  const isHardened = test.batch > 0;
  const subtitle = isHardened ? page.batches[test.batch].slice("F: ".length) : test.listing?.arch;
  const title = el("h3", {}, link(test.name), " ", el("small", {}, subtitle));
  const className = test.name === current.name ? "card current" : "card";
  return el("section", { className }, title, listingParts(test.listing));
}

// How often a column hit a state, shaded against the `most` that any hit any.
function hitsCell(test, column, state, most) {
  const count = state.hits[column];
  const isCounted = onHardware(test, column);
  if (!count) return el("td", { className: "hits unseen" }, isCounted ? "0" : "no");
  const cell = el("td", { className: "hits seen" }, isCounted ? number.format(count) : "allowed");
  const shade = isCounted ? Math.log1p(count) / Math.log1p(most) : MODEL_SHADE;
  cell.style.setProperty("--level", shade);
  return cell;
}

function heatMap(test) {
  const { model, states } = test.map;
  const columns = [...page.columns.keys()].filter((column) => test.cells[column]);
  let most = 1;
  for (const state of states) most = Math.max(most, ...state.hits);

  const row = (state) => {
    const kind = el("td", { className: state.kind }, KINDS[state.kind]);
    const text = el("td", { className: "state" }, state.text);
    const hits = columns.map((column) => hitsCell(test, column, state, most));
    const unseen = el("td", { className: "unseen" }, state.unseen && "○ unseen");
    return el("tr", { className: "is-" + state.kind }, kind, text, hits, unseen);
  };
  const names = ["Kind", "State", ...columns.map((column) => page.columns[column]), ""];
  const headings = names.map((name) => el("th", { scope: "col" }, name));
  const head = el("thead", {}, el("tr", {}, headings));
  const table = el("table", { className: "map" }, head, el("tbody", {}, states.map(row)));

  const title = el("h2", {}, `States of ${test.name}`, model && el("small", {}, ` under ${model}`));
  const legend = el("p", { className: "note" }, [
    "Shading is on a log scale. ● some interleaving gives it; ▲ none does;",
    el("br"),
    "✖ the model forbids it; ○ the model allows it, and no run hit it.",
  ]);
  return el("section", {}, title, el("div", { className: "scroll" }, table), legend);
}

function picture({ svg, caption }) {
  // As an image, a picture can neither run a script nor reach the page.
  const src = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(svg);
  const figure = el("figure", {}, el("img", { src, alt: caption }), el("figcaption", {}, caption));
  return el("section", {}, el("h2", {}, "Execution"), figure);
}

// `family` is the initial test and then its hardened forms, all unpacked.
function drawDetail(test, family) {
  const drawn = test.picture ?? family[0].picture;
  const cards = family.map((member) => codeCard(member, test));
  byId("detail").replaceChildren(
    el("p", { className: "eyebrow" }, el("a", { href: "#" }, "← All tests")),
    el("h1", {}, test.name),
    el("p", { className: "eyebrow" }, test.doc),
    el("div", { className: "lower" }, heatMap(test), drawn && picture(drawn)),
    el("h2", {}, family.length > 1 ? "Code, beside its hardened forms" : "Code"),
    el("div", { className: "cards" }, cards),
  );
}

// Going between the two.

// The test that the address names, if any.
function chosenTest() {
  try {
    return byName.get(decodeURIComponent(location.hash.slice(1)));
  } catch {
    return undefined;
  }
}

// Where the overview was scrolled to when it was last left.
let overviewScroll = 0;

// Shows the test that the address names, or else the overview.
async function route() {
  const chosen = chosenTest();
  const members = page.tests.filter((other) => chosen && familyOf(other) === familyOf(chosen));
  members.sort((a, b) => a.batch - b.batch);
  const family = await Promise.all(members.map(unpacked));
  // The reader may have gone elsewhere in the meantime.
  if (chosen !== chosenTest()) return;

  const test = family.find((member) => member.name === chosen.name);
  if (!byId("overview").hidden) overviewScroll = scrollY;
  byId("overview").hidden = Boolean(test);
  byId("detail").hidden = !test;
  if (test) {
    document.title = `${test.name} – ${page.title}`;
    drawDetail(test, family);
    scrollTo(0, 0);
  } else {
    document.title = page.title;
    scrollTo(0, overviewScroll);
  }
}

// The conclusion.

function findingLine({ tone, text, tests }) {
  const ending = tests.length > 0 ? ": " : ".";
  const links = tests.slice(0, LINKS).flatMap((name) => [link(name), " "]);
  const line = el("li", { className: tone }, `${TONES[tone]} ${text}${ending}`, links);
  if (tests.length > LINKS) line.append(`and ${number.format(tests.length - LINKS)} more`);
  return line;
}

function drawConclusion({ headline, tone, findings, columns }) {
  const mark = tone === "failed" ? TONES.failed + " " : "";
  const sentences = columns.map((sentence) => el("p", {}, sentence));
  byId("conclusion").className = tone;
  byId("conclusion").append(
    el("h1", {}, mark + headline),
    el("ul", {}, findings.map(findingLine)),
    ...sentences,
  );
}

// The rules of a model.

function ruleRow({ cells, example, is_forbidden }) {
  const [rule, owner, text, tests, ...runs] = cells;
  return el(
    "tr",
    { className: is_forbidden ? "forbidden" : example ? "" : "unseen" },
    el("td", {}, rule),
    el("td", {}, owner),
    el("td", {}, el("code", {}, text)),
    el("td", {}, tests, example && [": ", link(example)]),
    runs.map((run) => el("td", {}, run)),
  );
}

function ruleTable({ model, summary, headings, rows }) {
  const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(ruleRow)));
  const meaning =
    "A test needs a rule if the model without it allows the test more. Its weak sibling lacks the " +
    "ordering that the rule gives, so it shows whether the processor reorders there at all.";
  return el(
    "section",
    {},
    el("h2", {}, `The rules of ${model}`),
    el("p", {}, summary.join(" ")),
    el("p", { className: "note" }, meaning),
    el("div", { className: "scroll", tabIndex: 0 }, table),
  );
}

byId("title").append(page.title);
byId("rules").append(...page.rules.map(ruleTable));
drawConclusion(page.conclusion);
byId("controls").addEventListener("input", drawTables);
byId("controls").addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", route);
drawTables();
route();
