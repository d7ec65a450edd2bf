// Runs the `main` of a WebAssembly program that imports nothing, and exits with its status. A panic traps, and so throws.
const fs = require("node:fs");

const program = new WebAssembly.Module(fs.readFileSync(process.argv[2]));
const instance = new WebAssembly.Instance(program, {});
process.exit(instance.exports.main(0, 0));
