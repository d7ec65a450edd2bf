// Prints what the engine, as WebAssembly, says of some tests: node suites.js ENGINE.wasm FILE...
// Each that is not refused gets a line with its verdict and its number of states.

import { readFileSync } from "node:fs";
import { answer } from "../calling.js";

const [enginePath, ...files] = process.argv.slice(2);
const engine = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(enginePath))).exports;
for (const file of files) {
  const text = readFileSync(file, "utf8");
  const { opinions, map, states_left_out: leftOut } = answer(engine, { action: "examine", text, models: [{}] });
  if (opinions[0]) console.log(opinions[0].verdict, map.states.length + leftOut);
}
