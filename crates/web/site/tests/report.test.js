// Uses the reports that .ci/checks/pages has put in the folder REPORTS, as a reader would.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { inEachBrowser } from "./browsers.js";

const address = (path) => pathToFileURL(`${process.env.REPORTS}/${path}`).href;
const ODD_NAME = '<script>document.title="owned"</script>';

inEachBrowser({
  async "sorting and filtering last through Back and reload"(reader) {
    const { page } = reader;
    await page.goto(address("small.html"));
    assert.deepEqual(await reader.texts("#conclusion li a"), ["X006-F"]);
    assert.deepEqual(await reader.texts("#tables a"), ["MP", "X006", ODD_NAME, "X006-F"]);
    await reader.press("#tables th button", "tso (model, not hardware)");
    assert.equal(await reader.focused(), "tso (model, not hardware)");
    await page.reload();
    assert.deepEqual(await reader.texts("#tables a"), [ODD_NAME, "X006", "MP", "X006-F"]);

    await page.type("#filter", "x00");
    assert.deepEqual(await reader.texts("#tables a"), ["X006", "X006-F"]);
    await page.select("#only", "weak");
    const assertFiltered = async () => {
      await reader.sees("#matches", "1 of 4");
      assert.deepEqual([await reader.value("#filter"), await reader.value("#only")], ["x00", "weak"]);
      assert.deepEqual(await reader.texts("#tables a"), ["X006"]);
    };
    await page.reload();
    await assertFiltered();
    await page.goto(address("large.html"));
    await Promise.all([page.waitForNavigation({ timeout: 2000 }).catch(() => {}), reader.back()]);
    await assertFiltered();
  },

  async "a test has its own view, and the keyboard comes back from it"(reader) {
    await reader.page.goto(address("small.html") + "#?filter=x00");
    await reader.press("#tables a", "X006");
    await reader.sees("#detail h1", "X006");
    assert.equal(await reader.focused(), "X006");
    assert.equal((await reader.texts(".map tbody tr")).length, 12);
    assert.equal((await reader.texts(".map tr.is-weak")).length, 2);
    assert.deepEqual(await reader.texts("#detail ins"), ["+ MFENCE", "+ MFENCE"]);
    await reader.sees(".results", "Ok ▲1 / 12 states");
    await reader.back();
    await reader.sees("#matches", "2 of 4");
    assert.equal(await reader.focused(), "X006");
  },

  async "names stay text, and an unknown one is reported"(reader) {
    await reader.page.goto(address("small.html") + "#%3Cb%3Enothing");
    await reader.sees("#unknown", "This report has no test called <b>nothing.");
    await reader.press("#tables a", ODD_NAME);
    await reader.sees("#detail h1", ODD_NAME);
    assert.notEqual(await reader.page.title(), "owned");
    await reader.press("#detail a", "← All tests");
    await reader.sees("#matches", "4 of 4");
    assert.deepEqual(await reader.texts("#unknown:not([hidden]), #unknown b"), []);
  },

  async "a long table keeps its headings and the keyboard"(reader) {
    await reader.page.goto(address("large.html"));
    await reader.press(".more", "Show more (194 left)");
    assert.equal(await reader.focused(), "R250");
    const top = await reader.page.$eval("#tables th", (heading) => heading.getBoundingClientRect().top);
    assert.ok(Math.abs(top) < 2, `the headings are at ${top}`);
    await reader.page.goto(address("rules.html"));
    await reader.sees("#rules h2", "The rules of tso");
    await reader.assertReadable("rules");
  },

  async "an experiment can be read whole"(reader) {
    const { page } = reader;
    await page.goto(address("experiment/report.html"));
    await reader.sees("#key", "folded: threads shared a core");
    await reader.assertReadable("overview");
    await reader.press("#batches a", "L: locks: 58");
    await page.waitForFunction(() => document.activeElement.textContent === "L: locks 58");
    await page.goto(address("experiment/report.html") + "#X003");
    await reader.sees(".map tfoot", "Total");
    await reader.sees(".results", "folded");
    await reader.assertReadable("X003");
    const right = await page.$eval(".map td.hits", (cell) => cell.getBoundingClientRect().right);
    assert.ok(right <= page.viewport().width, "the first count is out of sight");
  },

  async "a campaign's filter goes by what its table shows, and its runs say what they are"(reader) {
    await reader.page.goto(address("campaign/report.html") + "#?only=Ok");
    await reader.sees("#matches", "1 of 2");
    assert.deepEqual(await reader.texts("#tables a"), ["MP"]);
    await reader.page.goto(address("campaign/report.html") + "#SB");
    await reader.sees(".map th", "preset all, flags alone");
    // One of its runs is Ok, though their sum is not.
    await reader.sees(".map tfoot td", "Ok");
    await reader.assertReadable("campaign");
  },
});
