// Calls the engine, given the exports of an instance of it.

export function answer(engine, request) {
  const bytes = new TextEncoder().encode(JSON.stringify(request));
  engine.litmuskit_resize(bytes.length);
  // Memory may grow in any call, so each view of it is made afresh. An address is an unsigned number.
  const view = (length) => new Uint8Array(engine.memory.buffer, engine.litmuskit_buffer() >>> 0, length);
  view(bytes.length).set(bytes);
  const length = engine.litmuskit_answer();
  return JSON.parse(new TextDecoder().decode(view(length)));
}
