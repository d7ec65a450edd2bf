// The report's block of data, its address, and what both of its views say of a result. The report's scripts
// are joined into one module, after parts.js.

const page = JSON.parse(byId("data").textContent);
// The columns that the tables have. Heat-maps have the others too.
const tabulated = page.columns.slice(0, page.tabulated);
const byName = new Map(page.tests.map((test) => [test.name, test]));

// The address of a test is `#NAME`. That of the overview is `#?` and its settings, and an encoded name has no `?`.
const SETTINGS_PREFIX = "#?";

const link = (name) => el("a", { href: "#" + encodeURIComponent(name) }, name);
const showed = (cell, kind) => cell?.kinds.includes(kind);

// What follows a result's numbers.
function noteOn(cell) {
  if (cell.origin === "model") return "states";
  return cell.folded ? "folded" : "";
}

// A result's verdict, with the mark of its most surprising state, and its numbers.
function resultParts(cell) {
  const worst = ["forbidden", "weak"].find((kind) => showed(cell, kind));
  const title = worst ? `has a ${worst} state` : "";
  const mark = worst ? " " + KINDS[worst].mark : "";
  return [
    el("b", { className: worst ?? "", title }, cell.verdict + mark),
    el("span", {}, `${number.format(cell.found)} / ${number.format(cell.total)}`),
    " ",
    el("small", {}, noteOn(cell)),
  ];
}
