// Runs the engine. The first message is its compiled module, and each later one is a request.

import { answer } from "./calling.js";

let engine;

onmessage = ({ data }) => {
  if (data instanceof WebAssembly.Module) {
    engine = new WebAssembly.Instance(data).exports;
    return;
  }
  try {
    postMessage({ answer: answer(engine, data) });
  } catch (error) {
    postMessage({ failure: String(error) });
  }
};
