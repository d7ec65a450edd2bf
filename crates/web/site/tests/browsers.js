// Runs the same tests in Chromium and Firefox, each as wide as a desk's screen and as a phone's.
// With SCREENSHOTS set to a folder, they keep pictures there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import puppeteer from "puppeteer-core";

const PROGRAMS = { chrome: "chromium", firefox: "firefox-esr" };
const SCREENS = [
  { width: 1400, height: 900 },
  { width: 390, height: 844 },
];
const WAIT_MS = 20_000;

export function launch(browser) {
  const executablePath = execFileSync("which", [PROGRAMS[browser]], { encoding: "utf8" }).trim();
  // Chromium does not start as root with its sandbox.
  const args = browser === "chrome" && process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  return puppeteer.launch({ browser, executablePath, args });
}

// One page, as a test sees it.
class Reader {
  constructor(page, label, isPhone) {
    this.page = page;
    this.label = label;
    this.isPhone = isPhone;
  }

  texts(selector) {
    return this.page.$$eval(selector, (all) => all.map((element) => element.textContent));
  }

  value(selector) {
    return this.page.$eval(selector, (element) => element.value);
  }

  // Waits until something that is on show fits a selector and has some text.
  sees(selector, text) {
    const isThere = (selector, text) =>
      [...document.querySelectorAll(selector)].some((own) => own.checkVisibility() && own.textContent.includes(text));
    return this.page.waitForFunction(isThere, { timeout: WAIT_MS, polling: 20 }, selector, text).catch(async () => {
      assert.fail(`no ${selector} has ${text}: ${JSON.stringify(await this.texts(selector))}`);
    });
  }

  // Gives the keyboard to the first element that has exactly some text, and presses Enter.
  async press(selector, text) {
    const focus = (all, text) => all.find((own) => own.textContent === text).focus();
    await this.page.$$eval(selector, focus, text);
    await this.page.keyboard.press("Enter");
  }

  focused() {
    return this.page.evaluate(() => document.activeElement.textContent);
  }

  back() {
    return this.page.evaluate(() => history.back());
  }

  // Nothing is cut off: the page is no wider than its window, and each box shows all of itself or says that it scrolls.
  async assertReadable(name) {
    const faults = await this.page.evaluate(async () => {
      await Promise.all([...document.images].map((image) => image.decode()));
      for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
      const isTooWide = (element) => element.scrollWidth > element.clientWidth + 1;
      const isSilent = (box) => !box.previousElementSibling.checkVisibility() || box.tabIndex !== 0;
      const boxes = [...document.querySelectorAll(".scroll")].filter(isTooWide).filter(isSilent);
      const others = [...document.querySelectorAll("html, .threads, .threads *")].filter(isTooWide);
      return [...boxes, ...others].map((element) => element.outerHTML.slice(0, 80));
    });
    if (process.env.SCREENSHOTS) {
      const { width } = this.page.viewport();
      const height = await this.page.evaluate(() => Math.min(document.body.scrollHeight, 1800));
      const path = join(process.env.SCREENSHOTS, `${name}-${this.label}.png`);
      await this.page.screenshot({ path, clip: { x: 0, y: 0, width, height } });
    }
    assert.deepEqual(faults, []);
  }
}

// Runs each of some tests, by name, on a new page. No page may have an error.
export function inEachBrowser(tests) {
  for (const name of Object.keys(PROGRAMS)) {
    describe(name, () => {
      let browser;
      before(async () => (browser = await launch(name)));
      after(() => browser.close());
      for (const screen of SCREENS) {
        for (const [title, test] of Object.entries(tests)) {
          it(`${title}, at ${screen.width} px`, async () => {
            const page = await browser.newPage();
            const errors = [];
            page.on("pageerror", (error) => errors.push(error.message));
            page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
            await page.setViewport(screen);
            try {
              await test(new Reader(page, `${name}-${screen.width}`, screen.width < 640));
            } finally {
              await page.close();
            }
            assert.deepEqual(errors, []);
          });
        }
      }
    });
  }
}
