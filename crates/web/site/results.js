// Draws what the models say. Strings from the engine only ever become text nodes.

import { el, heatMap, number, picture, scrollable } from "../../report/src/html/parts.js";

function verdictCard({ model, verdict, tone, summary }) {
  const title = el("h2", {}, verdict, el("small", {}, ` under ${model}`));
  return el("div", { className: `verdict ${tone}` }, title, el("p", {}, summary));
}

function statesSection({ map, opinions, states_left_out: leftOut }) {
  const columns = [];
  for (const [index, opinion] of opinions.entries()) {
    if (opinion) columns.push({ index, name: opinion.model, isCounted: false });
  }
  const rest = `There are ${number.format(leftOut)} more, which \`memevents\` lists.`;
  const note = leftOut > 0 && el("p", { className: "note" }, rest);
  return el("section", {}, el("h2", {}, "Final states"), heatMap(map, columns), note);
}

// A line of an explanation. A sentence may be folded, but not a row of a table, which has gaps between its columns.
function explanationLine(line) {
  const isRow = /\S {2}/.test(line);
  return el("span", { className: isRow ? "" : "sentence" }, line + "\n");
}

// The picture of a test says it all at a glance. That of a program is large, so its story comes first.
function explanation(opinion, isOfTest) {
  if (!opinion.why && !opinion.picture) return null;
  const title = `Why, under ${opinion.model}`;
  // The commands indent an explanation, to set it off in a log.
  const lines = opinion.why.trimEnd().replace(/^ {2}/gm, "").split("\n");
  const story = scrollable(title, el("pre", {}, lines.map(explanationLine)));
  const drawn = opinion.picture && picture(opinion.picture);
  return el("section", { className: "why" }, el("h2", {}, title), isOfTest ? [drawn, story] : [story, drawn]);
}

// The elements for an examination.
export function results(examination) {
  const opinions = examination.opinions.filter(Boolean);
  if (opinions.length === 0) {
    return el("p", { className: "note" }, "There is no verdict until the error is put right.");
  }
  return el(
    "div",
    {},
    el("div", { className: "sides" }, opinions.map(verdictCard)),
    examination.map && statesSection(examination),
    el("div", { className: "sides" }, opinions.map((own) => explanation(own, Boolean(examination.map)))),
  );
}
