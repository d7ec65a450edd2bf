// Prints, as JSON, how long the playground takes in a browser: node timing.js BROWSER PAGE FILE...
// That is the milliseconds from the start of loading it from localhost to its first verdict, and those of a search for each file.

import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { launch } from "./browsers.js";

const OPENINGS = 5;
const SEARCHES = 3;

const [name, path, ...files] = process.argv.slice(2);
const html = readFileSync(path);
const server = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(html));
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const origin = `http://127.0.0.1:${server.address().port}/`;
const browser = await launch(name);

// In the page: waits for results that are not stale.
const untilAnswered = () =>
  new Promise((resolve) => {
    const look = () => {
      if (!document.querySelector("#results:not(.stale) .verdict")) return setTimeout(look, 5);
      resolve({ sinceStart: performance.now(), search: parseInt(document.getElementById("status").textContent) });
    };
    look();
  });

const openings = [];
for (let run = 0; run < OPENINGS; run++) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  await page.goto(origin);
  openings.push((await page.evaluate(untilAnswered)).sinceStart);
  await context.close();
}

const searches = [];
const page = await browser.newPage();
await page.goto(origin);
await page.evaluate(untilAnswered);
for (const file of files) {
  const times = [];
  for (let run = 0; run < SEARCHES; run++) {
    // Blank lines make each address another.
    const state = new URLSearchParams({ text: readFileSync(file, "utf8") + "\n".repeat(run), second: "none" });
    const follow = (hash) => new Promise((resolve) => {
      addEventListener("hashchange", () => resolve(), { once: true });
      location.hash = hash;
    });
    await page.evaluate(follow, `#${state}`);
    times.push((await page.evaluate(untilAnswered)).search);
  }
  searches.push(times);
}
console.log(JSON.stringify({ openings, searches }));
await browser.close();
server.close();
