// Joins the playground's controls, its address and its engine.

import { byId, el } from "../../report/src/html/parts.js";
import { EDITED, NONE, USUAL, readAddress, writeAddress } from "./address.js";
import { Editor } from "./editor.js";
import { ask, cancel } from "./engine.js";
import { results } from "./results.js";

// How long typing must pause before a search starts, and how long one runs before it offers to be cancelled.
const TYPING_PAUSE_MS = 150;
const PATIENCE_MS = 300;

// The value of the menu of examples while the text is none of them.
const OWN_TEXT = "(your own)";

const catalogue = JSON.parse(byId("catalogue").textContent);
const examples = new Map(catalogue.examples.map((example) => [example.name, example]));
const builtInModels = new Map(Object.entries(catalogue.models));

const editor = new Editor(byId("editor"), "Test or program", afterTyping);
const models = ["first", "second"].map((name) => ({
  name,
  file: `${name}.cat`,
  menu: byId(name),
  editor: new Editor(byId(`${name}-source`), `The ${name} model`, afterTyping),
}));

// The model of the text's architecture, once the engine has said which that is.
let usualModel = null;
let typingTimer;
// Counts the changes of the state, so that an answer about an earlier one is dropped.
let version = 0;

// The state.

// Chooses a value from a menu, or else the `fallback` if an address names none that it has.
function choose(menu, value, fallback) {
  menu.value = value;
  if (menu.selectedIndex < 0) menu.value = fallback;
}

function setState(state) {
  const example = examples.get(state.example) ?? examples.get("");
  editor.text = state.text ?? example.text;
  for (const model of models) {
    choose(model.menu, state[model.name], model.name === "first" ? USUAL : NONE);
    model.editor.text = state[`${model.name}Text`] ?? "";
  }
  choose(byId("architecture"), state.architecture, "X86");
  byId("cycle").value = state.cycle;
}

function currentState() {
  const { text } = editor;
  const example = catalogue.examples.find((own) => own.text === text);
  const state = {
    example: example?.name ?? "",
    text: example ? null : text,
    architecture: byId("architecture").value,
    cycle: byId("cycle").value,
  };
  for (const model of models) {
    state[model.name] = model.menu.value;
    state[`${model.name}Text`] = model.menu.value === EDITED ? model.editor.text : null;
  }
  return state;
}

function showModels() {
  for (const { name, menu } of models) {
    menu.querySelector(`[value=${USUAL}]`).text = usualModel ? `its own (${usualModel})` : "its own";
    byId(`${name}-source`).hidden = menu.value !== EDITED;
    byId(`${name}-edit`).disabled = menu.value === NONE || (menu.value === USUAL && !usualModel);
  }
}

// Forgets what was known of a text or a model that has been replaced whole.
function forgetFindings() {
  usualModel = null;
  showProblems([]);
}

// Makes the controls agree with the state, and takes back all that was said of the one before.
function noteChange() {
  version++;
  clearTimeout(typingTimer);
  const state = currentState();
  byId("example").value = state.text === null ? state.example : OWN_TEXT;
  showModels();
  byId("repaired").hidden = true;
  byId("results").className = "stale";
}

function afterTyping() {
  noteChange();
  typingTimer = setTimeout(() => {
    writeAddress(currentState(), { newStep: false });
    examine();
  }, TYPING_PAUSE_MS);
}

// Makes a change that Back undoes.
function step(change) {
  // The last letters that were typed may not be in the address yet.
  writeAddress(currentState(), { newStep: false });
  change();
  forgetFindings();
  noteChange();
  writeAddress(currentState(), { newStep: true });
  examine();
}

function followAddress() {
  setState(readAddress());
  forgetFindings();
  noteChange();
  examine();
}

// Asking the engine.

// A model, as the engine takes it.
function choiceOf({ menu, file, editor: source }) {
  if (menu.value === USUAL) return {};
  if (menu.value === EDITED) return { name: file, text: source.text };
  return { name: menu.value };
}

// The request that the status line is about.
let latestRequest = null;

function showStatus(text, { canCancel = false, canRetry = false } = {}) {
  const hadFocus = byId("progress").contains(document.activeElement);
  byId("status").textContent = text;
  byId("cancel").hidden = !canCancel;
  byId("again").hidden = !canRetry;
  if (hadFocus && canRetry) byId("again").focus();
}

// The answer to a request, unless it is cancelled, fails, or comes after the state has changed.
async function answerTo(request, activity) {
  const askedAt = version;
  const started = performance.now();
  latestRequest = request;
  showStatus("");
  const offer = setTimeout(() => showStatus(`${activity}…`, { canCancel: true }), PATIENCE_MS);
  const { answer, failure, isCancelled } = await ask(request);
  clearTimeout(offer);
  if (request !== latestRequest) return null;

  if (isCancelled) {
    showStatus("Cancelled.", { canRetry: true });
  } else if (failure) {
    showStatus(`The engine stopped, perhaps for want of memory (${failure}).`, { canRetry: true });
  } else {
    showStatus(`${Math.ceil(performance.now() - started)} ms`);
  }
  // What is still on show is about another text, and now nothing will replace it.
  if (!answer && byId("results").className === "stale") {
    byId("results").replaceChildren();
    showProblems([]);
  }
  return askedAt === version ? answer : null;
}

// The editor that a problem is in, if it is in any.
function editorOf({ spot }) {
  if (["test.litmus", "program.c"].includes(spot?.file)) return editor;
  return models.find((model) => model.file === spot?.file)?.editor;
}

function problemLine(problem) {
  const { severity, message, spot } = problem;
  const own = editorOf(problem);
  let place = spot && `${spot.file}, line ${spot.line}`;
  if (own === editor) place = `Line ${spot.line}`;
  if (own) place = el("button", { type: "button", onclick: () => own.goTo(spot.from) }, place);
  return el("li", { className: severity }, place, place && ": ", message);
}

function showProblems(problems) {
  byId("problems").replaceChildren(...problems.map(problemLine));
  for (const own of [editor, ...models.map((model) => model.editor)]) {
    own.underline(problems.filter((problem) => editorOf(problem) === own));
  }
}

async function examine() {
  const chosen = models.filter((model) => model.menu.value !== NONE);
  const request = { action: "examine", text: editor.text, models: chosen.map(choiceOf) };
  const examination = await answerTo(request, "Searching");
  if (!examination) return;
  usualModel = examination.usual_model ?? usualModel;
  showModels();
  showProblems(examination.problems);
  byId("results").replaceChildren(results(examination));
  byId("results").className = "";
}

// What the buttons do.

function showRepair(...parts) {
  byId("repaired").replaceChildren(el("div", {}, parts));
  byId("repaired").hidden = false;
}

async function repair() {
  clearTimeout(typingTimer);
  writeAddress(currentState(), { newStep: false });
  const before = editor.text;
  const request = { action: "repair", text: before, model: choiceOf(models[0]) };
  const attempt = await answerTo(request, "Repairing");
  if (!attempt) return;
  const { done, problem } = attempt;
  if (problem || done.changes.length === 0) {
    examine();
    if (problem) showRepair(`It cannot be repaired: ${problem.message}.`);
    else if (done.complete) showRepair("It needs no repair under this model.");
    else showRepair("It needs no repair as far as it could be checked, but a loop was cut.");
    return;
  }
  step(() => (editor.text = done.text));
  editor.mark(done.marks);
  const undo = () => {
    step(() => (editor.text = before));
    byId("repair").focus();
  };
  showRepair(
    el("b", {}, `The cheapest repair costs ${done.cost}.`),
    !done.complete && " A loop was cut, so it was checked only that far.",
    el("ul", {}, done.changes.map((change) => el("li", {}, change))),
    el("button", { type: "button", onclick: undo }, "Undo"),
  );
}

// Puts another test in the editor. Built-in models may be for another architecture, so those are chosen afresh.
function replaceText(text) {
  step(() => {
    editor.text = text;
    const [first, second] = models.map((model) => model.menu);
    if (first.value !== EDITED) first.value = USUAL;
    if (second.value !== EDITED) second.value = text === examples.get("").text ? "sc" : NONE;
  });
}

async function generate(event) {
  event.preventDefault();
  const { architecture, cycle } = currentState();
  const attempt = await answerTo({ action: "generate", architecture, cycle }, "Generating");
  if (!attempt) return;
  byId("cycle-problem").textContent = attempt.problem?.message ?? "";
  if (attempt.done) replaceText(attempt.done);
  else examine();
}

// Opens a model's text for editing. It starts as that of the built-in model which is chosen.
function edit(model) {
  const { value } = model.menu;
  if (value !== EDITED) {
    step(() => {
      model.editor.text = builtInModels.get(value === USUAL ? usualModel : value);
      model.menu.value = EDITED;
    });
  }
  model.editor.goTo(0);
}

function fillMenus() {
  const groups = Map.groupBy(catalogue.examples, (example) => example.group);
  byId("example").append(el("option", { value: OWN_TEXT, hidden: true }, OWN_TEXT));
  for (const [label, members] of groups) {
    const options = members.map(({ name, title }) => new Option(title, name));
    byId("example").append(el("optgroup", { label }, options));
  }
  byId("second").append(new Option("no other", NONE));
  for (const { menu, file } of models) {
    const builtIn = [...builtInModels.keys()].map((name) => new Option(name));
    const edited = el("option", { value: EDITED, hidden: true }, file);
    menu.append(new Option("its own", USUAL), ...builtIn, edited);
  }
}

fillMenus();
byId("example").onchange = ({ target }) => replaceText(examples.get(target.value).text);
for (const model of models) {
  model.menu.onchange = () => {
    forgetFindings();
    noteChange();
    writeAddress(currentState(), { newStep: true });
    examine();
  };
  byId(`${model.name}-edit`).onclick = () => edit(model);
}
byId("repair").onclick = repair;
byId("generate").onsubmit = generate;
byId("generate").oninput = () => writeAddress(currentState(), { newStep: false });
byId("cancel").onclick = cancel;
byId("again").onclick = () => (latestRequest.action === "repair" ? repair() : examine());
addEventListener("hashchange", followAddress);
followAddress();
