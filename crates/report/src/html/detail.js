// One test's own view: its results, its states, a picture and its code.

// An initial state or a condition starts folded away if it has this many characters.
const LONG_TEXT = 60;

const familyOf = (test) => test.original ?? test.name;

// The test with its listing, heat-map and picture.
async function unpacked(test) {
  const bytes = Uint8Array.from(atob(page.packs[test.pack]), (letter) => letter.charCodeAt(0));
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const pack = await new Response(inflated).json();
  return { ...test, ...pack[test.name] };
}

// The initial test of a test's family and then its hardened forms, all unpacked.
function unpackedFamily(test) {
  const members = page.tests.filter((other) => familyOf(other) === familyOf(test));
  members.sort((a, b) => a.batch - b.batch);
  return Promise.all(members.map(unpacked));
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

// What the tables say of a test.
function results(test) {
  const lines = [];
  for (const [index, { name }] of tabulated.entries()) {
    const cell = test.cells[index];
    if (cell) lines.push(el("li", {}, `${name}: `, resultParts(cell)));
  }
  return el("ul", { className: "results" }, lines);
}

function statesSection(test) {
  const { model } = test.map;
  const columns = [];
  for (const [index, column] of page.columns.entries()) {
    const cell = test.cells[index];
    if (cell) columns.push({ ...column, index, cell, isCounted: cell.origin === "hardware" });
  }
  const total = ({ cell }) => [number.format(cell.total), el("br"), el("small", {}, noteOn(cell))];
  const totals = [
    { label: "Verdict", text: ({ cell }) => cell.verdict },
    { label: "Total", text: total },
  ];
  const title = el("h2", {}, "States", model && el("small", {}, ` under ${model}`));
  return el("section", {}, title, heatMap(test.map, columns, totals));
}

function drawDetail(test, family) {
  const drawn = test.picture ?? family[0].picture;
  const execution = drawn && el("section", {}, el("h2", {}, "Execution"), picture(drawn));
  const cards = family.map((member) => codeCard(member, test));
  byId("detail").replaceChildren(
    el("p", { className: "eyebrow" }, el("a", { href: overviewAddress() }, "← All tests")),
    el("h1", { tabIndex: -1 }, test.name),
    el("p", { className: "eyebrow" }, test.doc),
    results(test),
    el("div", { className: "lower" }, statesSection(test), execution),
    el("h2", {}, family.length > 1 ? "Code, beside its hardened forms" : "Code"),
    el("div", { className: "cards" }, cards),
  );
}
