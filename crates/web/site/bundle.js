// Makes the playground, which is one file: node bundle.js ENGINE.wasm FOLDER

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const [enginePath, folder] = process.argv.slice(2);
const site = fileURLToPath(new URL(".", import.meta.url));
const root = join(site, "../../..");
const read = (...path) => readFileSync(join(...path), "utf8");

// The groups of the menu of examples, by their folders in litmus-tests.
const GROUPS = {
  "classic/x86": "x86",
  "classic/aarch64": "AArch64",
  "classic/riscv": "RISC-V",
  "classic/ppc": "Power",
  c: "Tests in C",
  programs: "Programs in C",
};

function examples() {
  const text = read(site, "opening.litmus");
  const all = [{ group: "Start here", name: "", title: "Store buffering", text }];
  for (const [path, group] of Object.entries(GROUPS)) {
    const own = join(root, "litmus-tests", path);
    for (const file of readdirSync(own).sort()) {
      if (!/\.(litmus|c)$/.test(file)) continue;
      // A broken twin includes its sound program, and the editor has only one text.
      const text = read(own, file).replace(/^#include "(.*)"\n/m, (_, name) => read(own, name));
      all.push({ group, name: parse(file).name, title: parse(file).name, text });
    }
  }
  return all;
}

function models() {
  const own = join(root, "configs/models");
  const files = readdirSync(own).filter((file) => file.endsWith(".cat"));
  return Object.fromEntries(files.sort().map((file) => [parse(file).name, read(own, file)]));
}

function bundled(file, define = {}) {
  const options = { entryPoints: [join(site, file)], bundle: true, minify: true, format: "esm", write: false, define };
  return buildSync(options).outputFiles[0].text;
}

// The notices of the libraries that are bundled, which their licences ask to be kept.
function notices() {
  const { packages } = JSON.parse(read(site, "package-lock.json"));
  const shipped = Object.keys(packages).filter((path) => path && !packages[path].dev);
  return shipped.map((path) => `${path.replace("node_modules/", "")}\n\n${read(site, path, "LICENSE")}`).join("\n\n");
}

const script = bundled("main.js", { WORKER_SCRIPT: JSON.stringify(bundled("worker.js")) });
const parts = {
  hash: `'sha256-${createHash("sha256").update(script).digest("base64")}'`,
  style: bundled("playground.css"),
  catalogue: JSON.stringify({ examples: examples(), models: models() }).replaceAll("<", "\\u003c"),
  engine: gzipSync(readFileSync(enginePath)).toString("base64"),
  script,
};
mkdirSync(folder, { recursive: true });
writeFileSync(join(folder, "index.html"), read(site, "index.html").replace(/\{(\w+)\}/g, (_, name) => parts[name]));
writeFileSync(join(folder, "NOTICES.txt"), notices());
