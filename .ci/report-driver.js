// Uses a report as a reader would, for .ci/checks/report. Anything wrong is thrown, and so reaches the console.
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const expect = (found, wanted) => {
    if (JSON.stringify(found) !== JSON.stringify(wanted)) throw new Error(`${JSON.stringify(found)} is not ${JSON.stringify(wanted)}`);
  };
  const set = (selector, value) => Object.assign(all(selector)[0], { value }).dispatchEvent(new Event("input", { bubbles: true }));
  const follow = (selector, text) => new Promise((resolve) => {
    new MutationObserver(resolve).observe(all("#overview")[0], { attributes: true });
    all(selector).find((link) => link.textContent === text).click();
  });
  const odd = '<script>document.title="owned"<' + "/script>";

  expect([all("#conclusion")[0].className, texts("#conclusion h1")], ["open", ["Hardening was not put to the test. Nothing ran on a real processor."]]);
  expect(texts("#conclusion li a"), ["X006-F"]);

  expect(texts("#tables a"), ["MP", "X006", odd, "X006-F"]);
  all("#tables th button")[1].click();
  expect(texts("#tables a"), [odd, "X006", "MP", "X006-F"]);
  set("#filter", "x00");
  expect(texts("#tables a"), ["X006", "X006-F"]);
  set("#only", "weak");
  expect(texts("#tables a"), ["X006"]);

  await follow("#tables a", "X006");
  expect([all("#overview")[0].hidden, texts("#detail h1")], [true, ["X006"]]);
  expect([all(".map tbody tr").length, all(".map tr.is-weak").length], [12, 2]);
  expect(texts("#detail ins"), ["+ MFENCE", "+ MFENCE"]);
  await all("#detail img")[0].decode();

  await follow("#detail a", "← All tests");
  set("#filter", "script");
  await follow("#tables a", odd);
  expect([texts("#detail h1"), document.title === "owned", all("script").length], [[odd], false, 3]);
  document.body.dataset.driver = "passed";
})();
