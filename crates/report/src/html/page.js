"use strict";
// Draws the report from its block of data. Strings from the data only ever become text nodes.

const page = JSON.parse(document.getElementById("data").textContent);
const tabulated = page.columns.slice(0, page.tabulated);
const byId = (id) => document.getElementById(id);
const byName = new Map(page.tests.map((test) => [test.name, test]));
const number = new Intl.NumberFormat("en");
const natural = new Intl.Collator("en", { numeric: true });

// A table starts with this many rows, so that thousands of tests open at once.
const ROWS = 250;
const KINDS = {
  forbidden: "✖ forbidden",
  weak: "▲ weak",
  sc: "● SC",
  allowed: "■ allowed",
  unknown: "? not classified",
};
// A finding links to this many of its tests.
const LINKS = 20;
const TONES = { passed: "✔", open: "?", failed: "✖" };
const views = page.batches.map(() => ({ column: null, descending: false, rows: ROWS }));

function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child != null && child !== false) element.append(child);
  return element;
}

const link = (name) => el("a", { href: "#" + encodeURIComponent(name) }, name);
const onHardware = (test, column) => test.cells[column]?.origin === "hardware";
const showed = (test, column, kind) => test.cells[column]?.kinds.includes(kind);
const familyOf = (test) => test.original ?? test.name;

// The test with its listing, heat-map and picture.
async function unpacked(test) {
  const bytes = Uint8Array.from(atob(page.packs[test.pack]), (letter) => letter.charCodeAt(0));
  const pack = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
  return { ...test, ...pack[test.name] };
}

function matches(test, text, only) {
  if (!`${test.name} ${test.doc ?? ""}`.toLowerCase().includes(text)) return false;
  if (["Ok", "No", "Undef", "Loop"].includes(only)) return test.cells.some((cell) => cell?.verdict.includes(only));
  if (only === "unseen") return test.unseen;
  return only === "" || test.cells.some((_, column) => showed(test, column, only));
}

function resultCell(test, column) {
  const cell = test.cells[column];
  if (!cell) return el("td", { className: "unseen" }, "–");
  const kind = ["forbidden", "weak"].find((kind) => showed(test, column, kind));
  const note = cell.origin === "model" ? " states" : cell.folded ? " folded" : "";
  return el("td", { title: kind ? `has a ${kind} state` : "" },
    el("b", { className: kind ?? "" }, cell.verdict + (kind ? " " + KINDS[kind][0] : "")),
    `${number.format(cell.found)} / ${number.format(cell.total)}`, el("small", {}, note));
}

function sorted(tests, { column, descending }) {
  const share = (test) => (test.cells[column] ? test.cells[column].found / (test.cells[column].total || 1) : -1);
  const order = column === -1 ? (a, b) => natural.compare(a.name, b.name) : (a, b) => share(a) - share(b);
  return column === null ? tests : tests.toSorted((a, b) => (descending ? order(b, a) : order(a, b)));
}

function heading(view, column, text) {
  const onclick = () => {
    Object.assign(view, { column, descending: view.column === column ? !view.descending : column >= 0 });
    drawTables();
  };
  const ariaSort = view.column !== column ? "none" : view.descending ? "descending" : "ascending";
  return el("th", { scope: "col", ariaSort }, el("button", { type: "button", onclick }, text));
}

function batchTable(title, view, tests) {
  const row = (test) => el("tr", {}, el("td", {}, link(test.name)), tabulated.map((_, column) => resultCell(test, column)));
  const onclick = () => {
    view.rows *= 4;
    drawTables();
  };
  return el("section", {},
    el("h2", {}, title, " ", el("small", {}, number.format(tests.length))),
    el("table", {},
      el("thead", {}, el("tr", {}, heading(view, -1, "Test"), tabulated.map((name, column) => heading(view, column, name)))),
      el("tbody", {}, sorted(tests, view).slice(0, view.rows).map(row))),
    tests.length > view.rows &&
      el("button", { type: "button", className: "more", onclick }, `Show more (${number.format(tests.length - view.rows)} left)`));
}

function drawTables() {
  const [text, only] = [byId("filter").value.trim().toLowerCase(), byId("only").value];
  const tests = page.tests.filter((test) => matches(test, text, only));
  byId("matches").value = `${number.format(tests.length)} of ${number.format(page.tests.length)} tests`;
  byId("tables").replaceChildren(...page.batches.flatMap((title, batch) => {
    const own = tests.filter((test) => test.batch === batch);
    return own.length ? [batchTable(title, views[batch], own)] : [];
  }));
}

function codeCard(test, current) {
  const { listing } = test;
  const line = (text) => el({ "+": "ins", "-": "del" }[text[0]] ?? "span", {}, `${text[0]} ${text.slice(1)}`);
  const folded = (label, text) => text && el("details", { open: text.length < 60 }, el("summary", {}, label), el("code", {}, text));
  return el("section", { className: test.name === current.name ? "card current" : "card" },
    el("h3", {}, link(test.name), " ", el("small", {}, test.batch ? page.batches[test.batch].slice(3) : listing?.arch)),
    listing
      ? [el("div", { className: "threads" },
          listing.threads.map((lines, thread) => el("div", {}, el("b", {}, `  P${thread}`), lines.map(line)))),
        folded("Initial state", listing.init), folded("Condition", listing.condition)]
      : el("p", { className: "note" }, "The report was not given this test's file."));
}

function heatMap(test) {
  const columns = page.columns.map((_, column) => column).filter((column) => test.cells[column]);
  const most = test.map.states.reduce((most, state) => Math.max(most, ...state.hits), 1);
  const hits = (state, column) => {
    const count = state.hits[column];
    if (!count) return el("td", { className: "hits unseen" }, onHardware(test, column) ? "0" : "no");
    const cell = el("td", { className: "hits seen" }, onHardware(test, column) ? number.format(count) : "allowed");
    cell.style.setProperty("--level", onHardware(test, column) ? Math.log1p(count) / Math.log1p(most) : 0.2);
    return cell;
  };
  const row = (state) => el("tr", { className: "is-" + state.kind },
    el("td", { className: state.kind }, KINDS[state.kind]),
    el("td", { className: "state" }, state.text),
    columns.map((column) => hits(state, column)),
    el("td", { className: "unseen" }, state.unseen && "○ unseen"));
  const headings = ["Kind", "State", ...columns.map((column) => page.columns[column]), ""];
  return el("section", {},
    el("h2", {}, `States of ${test.name}`, test.map.model && el("small", {}, ` under ${test.map.model}`)),
    el("div", { className: "scroll" }, el("table", { className: "map" },
      el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)))),
      el("tbody", {}, test.map.states.map(row)))),
    el("p", { className: "note" }, "Shading is on a log scale. ● some interleaving gives it; ▲ none does;", el("br"),
      "✖ the model forbids it; ○ the model allows it, and no run hit it."));
}

function picture([svg, caption]) {
  // As an image, a picture can neither run a script nor reach the page.
  const src = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(svg);
  return el("section", {}, el("h2", {}, "Execution"), el("figure", {}, el("img", { src, alt: caption }), el("figcaption", {}, caption)));
}

function chosenTest() {
  try {
    return byName.get(decodeURIComponent(location.hash.slice(1)));
  } catch {
    return undefined;
  }
}

let overviewScroll = 0;

async function route() {
  const chosen = chosenTest();
  const members = page.tests.filter((other) => chosen && familyOf(other) === familyOf(chosen));
  const family = await Promise.all(members.toSorted((a, b) => a.batch - b.batch).map(unpacked));
  if (chosen !== chosenTest()) return;
  const test = family.find((member) => member.name === chosen.name);
  if (!byId("overview").hidden) overviewScroll = scrollY;
  byId("overview").hidden = Boolean(test);
  byId("detail").hidden = !test;
  document.title = test ? `${test.name} – ${page.title}` : page.title;
  if (!test) return scrollTo(0, overviewScroll);
  const drawn = test.picture ?? family[0].picture;
  byId("detail").replaceChildren(
    el("p", { className: "eyebrow" }, el("a", { href: "#" }, "← All tests")),
    el("h1", {}, test.name),
    el("p", { className: "eyebrow" }, test.doc),
    el("div", { className: "lower" }, heatMap(test), drawn && picture(drawn)),
    el("h2", {}, family.length > 1 ? "Code, beside its hardened forms" : "Code"),
    el("div", { className: "cards" }, family.map((member) => codeCard(member, test))));
  scrollTo(0, 0);
}

function findingLine({ tone, text, tests }) {
  const links = tests.slice(0, LINKS).flatMap((name) => [link(name), " "]);
  return el("li", { className: tone },
    `${TONES[tone]} ${text}${tests.length ? ": " : "."}`,
    links,
    tests.length > LINKS && `and ${number.format(tests.length - LINKS)} more`);
}

const { headline, tone, findings, columns } = page.conclusion;
byId("title").append(page.title);
byId("conclusion").className = tone;
byId("conclusion").append(
  el("h1", {}, (tone === "failed" ? TONES.failed + " " : "") + headline),
  el("ul", {}, findings.map(findingLine)),
  ...columns.map((sentence) => el("p", {}, sentence)));
byId("controls").addEventListener("input", drawTables);
byId("controls").addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", route);
drawTables();
route();
