// Uses the page of the awkward project in tests/cli/html.rs. Arguments: the page, and that of a damaged report.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inBrowser } from "./browser.js";

const [url, damaged] = process.argv.slice(2).map((path) => pathToFileURL(path).href);

const IS_EVEN = "more::<Number as Parity>::is_even";

await inBrowser(async (page) => {
  /** @param {string} selector */
  const texts = (selector) => page.locator(selector).allTextContents();
  const names = () => texts("#functions .name");
  const paths = () => texts("#files a");
  // Playwright's own `url()` hears of a change a moment late.
  const here = () => page.evaluate(() => location.href);
  /** @param {string} address */
  const loadAfresh = (address) => page.goto("about:blank").then(() => page.goto(address));

  // The worst comes first.
  await page.goto(url);
  assert.deepEqual(await names(), ["markup", IS_EVEN, "more::unused", "double", "more::nothing"]);
  assert.deepEqual(await paths(), ["src/lib.rs", "src/more.rs"]);

  // Sorting, by keyboard.
  await page.getByRole("button", { name: "Discovery" }).press("Enter");
  assert.deepEqual(await texts("#files td:nth-child(3)"), ["50.0%", "100.0%"]);
  await page.keyboard.press("Enter");
  assert.deepEqual(await paths(), ["src/more.rs", "src/lib.rs"]);
  assert.deepEqual(await texts("[aria-sort=descending]"), ["Discovery"]);

  // Filters.
  await page.fill("#text", "MORE even");
  assert.deepEqual([await names(), await paths()], [[IS_EVEN], ["src/more.rs"]]);
  for (const text of ["Number::is_even", "more.rs:1", "./src/more.rs:1:5"]) {
    await page.fill("#text", text);
    assert.deepEqual(await names(), [IS_EVEN]);
  }
  await page.fill("#text", "");
  await page.selectOption("#verdict", "unchecked");
  assert.deepEqual(await names(), ["markup"]);
  await page.selectOption("#type", "integration");
  assert.deepEqual(await names(), ["double"]);
  assert.deepEqual(await texts("#count"), ["1 of 5"]);

  // The address keeps up with changes that come in quick succession.
  const verdictsInAddress = await page.locator("#verdict").evaluate((/** @type {HTMLSelectElement} */ menu) =>
    ["checked", "unchecked"].map((verdict) => {
      menu.value = verdict;
      menu.dispatchEvent(new Event("input", { bubbles: true }));
      return new URLSearchParams(location.hash.slice(1)).get("show");
    }),
  );
  assert.deepEqual(verdictsInAddress, ["checked", "unchecked"]);

  // A reload keeps the view.
  await loadAfresh(await here());
  assert.deepEqual([await names(), await texts("[aria-sort=descending]")], [["double"], ["Discovery"]]);

  // A function opens with the chosen type's verdict, which follows the menu.
  await page.locator("#functions").getByRole("link", { name: "double" }).press("Enter");
  await page.locator(".card[open][data-verdict=unchecked]").waitFor();
  const shown = () => Promise.all([".card[open] .next:visible", ".survivor"].map((each) => page.locator(each).count()));
  assert.deepEqual(await shown(), [1, 0]);
  await page.selectOption("#type", "unit");
  assert.deepEqual([await texts(".card[open] > summary .badge"), await shown()], [["checked"], [0, 1]]);
  await page.selectOption("#type", "all");
  const link = await here();

  // Going back gives the view that was left.
  await page.goBack();
  await page.locator("#functions a:focus").waitFor();
  assert.deepEqual(await names(), ["double"]);

  // The link works on load, and the evidence is text.
  await loadAfresh(link);
  assert.deepEqual(await texts("summary:focus code"), ["double"]);
  const evidence = await page.locator(".card[open]").innerText();
  assert.match(evidence, /noticed by tests::"doubles" <\/script><!--<b>, through an assertion at src\/lib.rs:14/);
  assert.match(evidence, /Next: in runs \(tests\/outside.rs:\d\), assert on what double returns/);
  assert.match(evidence, /src\/lib.rs:3: n \* 2 to n \+ 2/);
  assert.deepEqual(await texts(".survivor"), ["    /* é→ */ n * 2"]);
  await page.getByText("all 4 tests").click();
  await page.locator("[data-tests] div").first().waitFor();
  assert.equal((await texts("[data-tests] div")).length, 4);

  // The source is what is on disk, less its byte order mark and line ends.
  const written = readFileSync("src/lib.rs", "utf8").slice(1).trimEnd().split("\r\n");
  assert.deepEqual(await texts(".line"), written);
  await page.locator(".card[open]").getByRole("link", { name: "src/lib.rs:14" }).first().click();
  await page.locator(".line[data-line='14']:focus").waitFor();

  // From the overview: the tests that were left out, the survivors, and the view of the tests.
  await loadAfresh(url);
  assert.deepEqual(await texts(".notice code"), ["broken</script>"]);
  await page.getByRole("link", { name: "1 surviving change" }).click();
  await page.locator("#functions a:focus").waitFor();
  assert.deepEqual(await names(), ["double"]);
  assert.deepEqual(await texts("#changes li a"), ["src/lib.rs:3"]);
  assert.match(await page.innerText(".gate"), /fails --fail-under tests::"doubles" <\/script><!--<b>=90 · tests::"doubles" <\/script><!--<b>$/);
  await page.getByRole("link", { name: "The tests" }).click();
  await page.locator("#tests").waitFor();

  // On a phone: step through the findings, by button and by key, and come back to the same place.
  await page.setViewportSize({ width: 390, height: 500 });
  await loadAfresh(url);
  await page.getByRole("button", { name: "Next finding" }).click();
  await page.locator(".card[open] .patch").waitFor();
  assert.match(await page.locator(".card[open] .patch").innerText(), /^\+tests::"doubles" <\/script><!--<b>/);
  await page.locator(".card[open]").getByText("its source").click();
  assert.match(await page.locator(".card[open] .test pre").innerText(), /super::markup\("a"\);/);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  assert((await page.locator("#filters").evaluate((bar) => bar.clientHeight)) < 80);
  const scrolled = () => page.evaluate(() => Math.round(scrollY));
  await page.evaluate(() => scrollTo(0, 123));
  await page.keyboard.press("n");
  await page.locator(".card[open] > summary", { hasText: IS_EVEN }).waitFor();
  const second = await scrolled();
  await page.goBack();
  await page.locator(".card[open] .patch").waitFor();
  assert.equal(await scrolled(), 123);
  await page.goForward();
  await page.locator(".card[open] > summary", { hasText: IS_EVEN }).waitFor();
  assert.equal(await scrolled(), second);

  await loadAfresh(`${url}#fn=gone%`);
  assert(await page.isVisible("#lost"));

  /** @param {"light" | "dark"} colorScheme */
  const background = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  };
  assert.notEqual(await background("light"), await background("dark"));

  await loadAfresh(damaged);
  await page.locator("#functions").getByRole("link", { name: "double" }).click();
  await page.locator(".card[open]").waitFor();
});
