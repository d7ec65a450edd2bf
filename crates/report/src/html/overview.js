// The overview: the conclusion, a summary and a table for each batch, and the rules of a model.

const natural = new Intl.Collator("en", { numeric: true });

// A table starts with this many rows, so that thousands of tests open at once.
const ROWS = 250;
// Each request for more rows multiplies their number by this.
const GROWTH = 4;
// A finding links to this many of its tests.
const LINKS = 20;
// Stands for the column of names, where the other columns have their indices.
const NAME_COLUMN = -1;

const TONES = { passed: "✔", open: "?", failed: "✖" };
const VERDICTS = ["Ok", "No", "Undef", "Loop"];

// The settings.

// For each table: the column that it is sorted by, if any, and how many rows it shows.
let views = [];

// Sets the controls and the views as an address says. What makes no sense there is left as it starts.
function readSettings(settings) {
  byId("filter").value = settings.get("filter") ?? "";
  byId("only").value = settings.get("only") ?? "";
  if (byId("only").selectedIndex < 0) byId("only").value = "";
  views = page.batches.map((_, batch) => {
    const column = Number.parseInt(settings.get(`sort${batch}`));
    const isColumn = column >= NAME_COLUMN && column < tabulated.length;
    return {
      column: isColumn ? column : null,
      descending: settings.has(`down${batch}`),
      rows: Math.max(ROWS, Number.parseInt(settings.get(`rows${batch}`)) || 0),
    };
  });
}

// The address of the overview as it is now.
function overviewAddress() {
  const settings = new URLSearchParams();
  for (const name of ["filter", "only"]) {
    if (byId(name).value) settings.set(name, byId(name).value);
  }
  for (const [batch, { column, descending, rows }] of views.entries()) {
    if (column !== null) settings.set(`sort${batch}`, column);
    if (descending) settings.set(`down${batch}`, 1);
    if (rows > ROWS) settings.set(`rows${batch}`, rows);
  }
  return settings.size > 0 ? SETTINGS_PREFIX + settings : "#";
}

// Draws the tables after a change of the settings, and keeps that in the address.
function applySettings() {
  drawTables();
  byId("unknown").hidden = true;
  history.replaceState(null, "", overviewAddress());
}

// The tables.

// Whether a test passes a choice from the menu. Only results that the tables show count.
function isChosen(test, only) {
  if (only === "") return true;
  if (only === "unseen") return test.unseen;
  const cells = test.cells.slice(0, tabulated.length);
  if (VERDICTS.includes(only)) return cells.some((cell) => cell?.verdict.includes(only));
  return cells.some((cell) => showed(cell, only));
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
function heading(batch, column, text) {
  const view = views[batch];
  const id = `sort-${batch}-${column}`;
  const onclick = () => {
    view.descending = view.column === column ? !view.descending : column !== NAME_COLUMN;
    view.column = column;
    const scrolled = byId(id).closest(".scroll").scrollLeft;
    applySettings();
    byId(id).focus({ preventScroll: true });
    byId(id).closest(".scroll").scrollLeft = scrolled;
  };
  let ariaSort = "none";
  if (view.column === column) ariaSort = view.descending ? "descending" : "ascending";
  const button = el("button", { id, type: "button", onclick }, text);
  return el("th", { scope: "col", ariaSort }, button);
}

function resultCell(cell) {
  return cell ? el("td", {}, resultParts(cell)) : el("td", { className: "unseen" }, "–");
}

function testRow(test) {
  const results = tabulated.map((_, column) => resultCell(test.cells[column]));
  return el("tr", {}, el("td", {}, link(test.name)), results);
}

// The button that adds rows. The keyboard goes on from the first of them.
function moreButton(batch, hiddenRows) {
  const onclick = () => {
    const firstNew = views[batch].rows;
    views[batch].rows *= GROWTH;
    applySettings();
    byId(`batch-${batch}`).querySelectorAll("tbody a")[firstNew].focus();
  };
  const text = `Show more (${number.format(hiddenRows)} left)`;
  return el("button", { type: "button", className: "more", onclick }, text);
}

function batchTable(batch, tests) {
  const view = views[batch];
  const title = page.batches[batch];
  const count = el("small", {}, number.format(tests.length));
  const headings = tabulated.map(({ name }, column) => heading(batch, column, name));
  const head = el("thead", {}, el("tr", {}, heading(batch, NAME_COLUMN, "Test"), headings));
  const shown = sorted(tests, view).slice(0, view.rows);
  const table = el("table", {}, head, el("tbody", {}, shown.map(testRow)));
  return el(
    "section",
    { id: `batch-${batch}` },
    el("h2", { tabIndex: -1 }, title, " ", count),
    scrollable(title, table),
    tests.length > view.rows && moreButton(batch, tests.length - view.rows),
  );
}

function drawTables() {
  const text = byId("filter").value.trim().toLowerCase();
  const hasText = (test) => `${test.name} ${test.doc ?? ""}`.toLowerCase().includes(text);
  const only = byId("only").value;
  const tests = page.tests.filter((test) => hasText(test) && isChosen(test, only));
  const total = number.format(page.tests.length);
  byId("matches").value = `${number.format(tests.length)} of ${total} tests`;
  const tables = [];
  for (const batch of page.batches.keys()) {
    const own = tests.filter((test) => test.batch === batch);
    if (own.length > 0) tables.push(batchTable(batch, own));
  }
  byId("tables").replaceChildren(...tables);
  // They need their final sizes before anything is scrolled to.
  for (const box of byId("tables").querySelectorAll(".scroll")) fit(box);
}

// A batch in a few lines: how many of its tests each choice of the menu keeps, with links to those.
function batchSummary(title, batch) {
  const tests = page.tests.filter((test) => test.batch === batch);
  const links = [];
  for (const { value: only, text } of byId("only").options) {
    const count = tests.filter((test) => isChosen(test, only)).length;
    const href = SETTINGS_PREFIX + new URLSearchParams(only ? { only, batch } : { batch });
    const label = `${only ? text : title}: ${number.format(count)}`;
    // An address that stays the same tells nobody.
    const onclick = () => {
      if (location.hash === href) route();
    };
    if (count > 0) links.push(el("a", { href, onclick }, label));
  }
  return el("li", {}, links);
}

function keyOfTables() {
  return key([
    { mark: "Ok, No", meaning: "whether the test's condition held" },
    { mark: "Undef, Loop", meaning: "its behaviour is undefined; a loop was cut" },
    { mark: "3 / 100", meaning: "the outcomes that it looks for, out of all" },
    { ...KINDS.weak, meaning: "it had a state that no interleaving gives", className: "weak" },
    { ...KINDS.forbidden, meaning: "it had one that the model forbids", className: "forbidden" },
    { mark: "folded", meaning: "threads shared a core" },
    { mark: "–", meaning: "no result" },
  ]);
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
  let className = example ? "" : "unseen";
  if (is_forbidden) className = "forbidden";
  return el(
    "tr",
    { className },
    el("td", {}, rule),
    el("td", {}, owner),
    el("td", {}, el("code", {}, text)),
    el("td", {}, tests, example && [": ", link(example)]),
    runs.map((run) => el("td", {}, run)),
  );
}

function ruleTable({ model, summary, headings, rows }) {
  const title = `The rules of ${model}`;
  const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
  const table = el("table", {}, el("thead", {}, head), el("tbody", {}, rows.map(ruleRow)));
  const meaning =
    "A test needs a rule if the model without it allows the test more. Its weak sibling lacks the " +
    "ordering that the rule gives, so it shows whether the processor reorders there at all.";
  return el(
    "section",
    {},
    el("h2", {}, title),
    el("p", {}, summary.join(" ")),
    el("p", { className: "note" }, meaning),
    scrollable(title, table),
  );
}

// Draws what does not depend on the address.
function startOverview() {
  byId("title").append(page.title);
  drawConclusion(page.conclusion);
  byId("batches").append(...page.batches.map(batchSummary));
  byId("key").append(keyOfTables());
  byId("rules").append(...page.rules.map(ruleTable));
  byId("controls").addEventListener("input", applySettings);
  byId("controls").addEventListener("submit", (event) => event.preventDefault());
  readSettings(new URLSearchParams());
}
