// Asks the engine, which runs in a worker so that no search can freeze the page.

import { byId } from "../../report/src/html/parts.js";

// The page holds the engine compressed, in base 64, so that it is one file and needs no server.
async function compile() {
  const letters = atob(byId("engine").textContent);
  const packed = new Uint8Array(letters.length);
  for (let index = 0; index < letters.length; index++) packed[index] = letters.charCodeAt(index);
  const bytes = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(bytes).arrayBuffer());
}

const compiled = compile();
// The bundler puts the worker's script in the place of this name.
const workerAddress = URL.createObjectURL(new Blob([WORKER_SCRIPT], { type: "text/javascript" }));

// The worker, if there is one, and what settles the request that it is working on, if any.
let worker = null;
let pending = null;

// Gives up the request in hand. A search cannot be interrupted, so its worker is ended.
export function cancel() {
  if (!pending) return;
  dismissWorker();
  settle({ isCancelled: true });
}

function dismissWorker() {
  worker?.terminate();
  worker = null;
}

function settle(result) {
  const resolve = pending;
  pending = null;
  resolve?.(result);
}

function startWorker(module) {
  const own = new Worker(workerAddress);
  const receive = (result) => {
    if (own !== worker) return;
    // After a trap, its memory may be in any state.
    if (result.failure) dismissWorker();
    settle(result);
  };
  own.onmessage = ({ data }) => receive(data);
  own.onerror = ({ message }) => receive({ failure: message ?? "the worker did not start" });
  own.postMessage(module);
  return own;
}

// Cancels any other request, and makes this one. The result has an `answer` or a `failure`, or `isCancelled`.
export function ask(request) {
  cancel();
  return new Promise((resolve) => {
    pending = resolve;
    const send = (module) => {
      if (pending !== resolve) return;
      worker ??= startWorker(module);
      worker.postMessage(request);
    };
    compiled.then(send).catch((error) => settle({ failure: String(error) }));
  });
}
