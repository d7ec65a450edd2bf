// Uses the playground that is in the file PLAYGROUND, as a student would. It is opened from the disk, with no server.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { inEachBrowser } from "./browsers.js";

const address = (state = {}) => `${pathToFileURL(process.env.PLAYGROUND).href}#${new URLSearchParams(state)}`;

// Each of twelve threads adds to a counter without a lock, which gives more executions than anyone would wait for.
function endlessTest() {
  const row = (cell) => Array.from({ length: 12 }, (_, thread) => cell(thread)).join("|") + ";\n";
  const places = Array.from({ length: 12 }, (_, thread) => `${thread}:EAX; ${thread}:EBX;`).join(" ");
  const code = row(() => "MOV EAX,[x]") + row(() => "INC [x]") + row(() => "MOV EBX,[x]");
  return `X86 Endless\n{}\n${row((thread) => `P${thread}`)}${code}locations [${places}]\nexists (x=1)`;
}

// Types at the end of an editor's text.
async function append({ page }, selector, text) {
  await page.focus(`${selector} .cm-content`);
  await page.keyboard.down("Control");
  await page.keyboard.press("End");
  await page.keyboard.up("Control");
  await page.keyboard.type(text);
}

inEachBrowser({
  async "it opens on two models that differ, and one click repairs the test"(reader) {
    await reader.page.goto(address());
    await reader.sees(".verdict", "Ok under tso");
    await reader.sees(".verdict", "No under sc");
    assert.equal((await reader.texts(".map tbody tr")).length, 4);
    assert.equal((await reader.texts("figure img")).length, 2);
    await reader.sees("pre", "no interleaving of the threads explains this read");
    await reader.assertReadable("opening");

    await reader.press("button", "Repair");
    await reader.sees(".verdict", "No under tso");
    assert.deepEqual(await reader.texts(".changed"), ["MFENCE", "MFENCE"]);
    await reader.assertReadable("repaired");
    await reader.page.reload();
    await reader.sees(".verdict", "No under tso");
    await reader.back();
    await reader.sees(".verdict", "Ok under tso");
  },

  async "typing changes the verdict, and an error is underlined where it is"(reader) {
    await reader.page.goto(address());
    await reader.sees(".verdict", "Ok under tso");
    await append(reader, "#editor", "/\\ x=7");
    await reader.sees(".verdict", "No under tso");
    await append(reader, "#editor", " /\\ 0:NOWHERE=1");
    await reader.sees(".cm-lintRange-error", "NOWHERE");
    await reader.sees("#problems", "Line 15");
    assert.deepEqual(await reader.texts(".verdict"), []);
    await reader.assertReadable("error");
  },

  async "a model can be edited, and the address holds that"(reader) {
    await reader.page.goto(address());
    await reader.sees(".verdict", "Ok under tso");
    await reader.page.click("#first-edit");
    await reader.sees(".verdict", "Ok under first.cat");
    await append(reader, "#first-source", "acyclic po | rf | co | fr | oops");
    await reader.sees("#first-source .cm-lintRange-error", "oops");
    for (let letter = 0; letter < " | oops".length; letter++) await reader.page.keyboard.press("Backspace");
    await reader.sees(".verdict", "No under first.cat");
    await reader.assertReadable("model");
    await reader.page.reload();
    await reader.sees(".verdict", "No under first.cat");
  },

  async "a cycle gives a test"(reader) {
    await reader.page.goto(address({ architecture: "AArch64", cycle: "PodWW Rfe" }));
    await reader.page.click("#generator summary");
    await reader.press("button", "Generate");
    await reader.sees("#cycle-problem", " ");
    await reader.page.$eval("#cycle", (field) => (field.value = "DMB.SYdWW Rfe DpAddrdR Fre"));
    await reader.press("button", "Generate");
    await reader.sees("#editor", "AArch64 MP+dmb.sy+addr");
    await reader.sees(".verdict", "No under aarch64");
    await reader.assertReadable("generated");
  },

  async "a program in C is checked and repaired"(reader) {
    await reader.page.goto(address());
    await reader.page.select("#example", "seqlock-broken");
    await reader.sees(".verdict", "FAIL under cpp20");
    await reader.assertReadable("program");
    await reader.press("button", "Repair");
    await reader.sees(".verdict", "PASS under cpp20");
    assert.deepEqual(await reader.texts(".changed"), ["memory_order_acquire"]);
  },

  async "a long search can be cancelled"(reader) {
    await reader.page.goto(address({ text: endlessTest() }));
    await reader.sees("#cancel", "Cancel");
    await reader.press("button", "Cancel");
    await reader.sees("#status", "Cancelled");
    await reader.press("button", "Run again");
    await reader.sees("#cancel", "Cancel");
    await reader.page.select("#example", "MP-RISCV");
    await reader.sees(".verdict", "Ok under riscv");
  },

  async "whatever the address holds stays text"(reader) {
    const markup = '<img/src/onerror=document.title="owned">';
    const text = `X86 ${markup}\n{}\nP0;\nMOV [x],$1;\nexists (x=1)`;
    const state = { text, first: markup, second: "edited", secondText: `include "${markup.replaceAll('"', "")}"` };
    await reader.page.goto(address({ ...state, example: markup, architecture: markup, cycle: markup }));
    await reader.sees(".verdict", "Ok under tso");
    await reader.sees("#problems", "<img/src/onerror");
    assert.deepEqual(await reader.texts("img[onerror]"), []);
    assert.equal(await reader.page.title(), "litmuskit playground");
  },
});
