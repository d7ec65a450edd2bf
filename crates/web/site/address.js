// The whole state of the page, as the part of its address after `#`.

// What the page opens with. An address leaves out whatever is as here.
const OPENING = {
  // The name of the example, unless there is a `text`.
  example: "",
  text: null,
  // Each model is the name of a built-in one, USUAL, EDITED, or for the second, NONE.
  first: "usual",
  second: "sc",
  // The texts of those that are edited.
  firstText: null,
  secondText: null,
  // What the generator's form holds.
  architecture: "X86",
  cycle: "PodWW Rfe PodRR Fre",
};

export const USUAL = "usual";
export const EDITED = "edited";
export const NONE = "none";

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = {};
  for (const [name, value] of Object.entries(OPENING)) state[name] = given.get(name) ?? value;
  return state;
}

// Puts a state in the address. As a `newStep`, it is one that Back undoes.
export function writeAddress(state, { newStep }) {
  const differences = new URLSearchParams();
  for (const [name, value] of Object.entries(OPENING)) {
    if (state[name] !== value) differences.set(name, state[name]);
  }
  const address = "#" + differences;
  if (address === (location.hash || "#")) return;
  let isKept = true;
  try {
    if (newStep) history.pushState(null, "", address);
    else history.replaceState(null, "", address);
  } catch {
    isKept = false;
  }
  // A browser may also drop a very long address without a word.
  document.getElementById("unkept").hidden = isKept && (location.hash || "#") === address;
}
