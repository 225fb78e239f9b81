// Uses the page of the gated workspace in tests/cli/html.rs, as a team lead would. Arguments: the page, and what the
// terminal showed. With SCREENSHOTS set to a folder, it leaves pictures there.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inBrowser, takeDownload } from "./browser.js";

/** @typedef {import("playwright-core").Locator} Locator */
/**
 * @typedef {object} Reader
 * @property {import("./browser.js").Page} page
 * @property {(control: Locator) => Promise<void>} use Clicks it, or presses Enter on it.
 * @property {(selector: string) => Promise<string[]>} texts Of what is shown.
 * @property {(hash?: string) => Promise<void>} open
 * @property {(name: string) => Promise<void>} picture
 */

const url = pathToFileURL(process.argv[2]).href;
const rows = readFileSync(process.argv[3], "utf8").matchAll(/^(?:unchecked|not covered) +\S+:\d+ +(\S+)/gm);
const IN_TERMINAL = [...rows].map((row) => row[1]);
const SHOP = "shop/src/lib.rs";

/** @type {(locator: Locator) => Promise<boolean>} */
const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const { left, right, top, bottom, width } = element.getBoundingClientRect();
    return width > 0 && left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight;
  });

/** @param {Reader} reader */
async function theFirstScreenSaysWhatToDo({ page, texts, open, picture }) {
  await open();
  await picture("overview");
  assert.deepEqual(await texts("#headline"), ["33.3% Tests check 2 of the 6 measured functions that they run."]);
  const [ratio, denyNew] = await texts(".gate");
  assert.match(ratio, /Gate fails --fail-under all=90 .* is under 90%/);
  assert.match(denyNew, /Gate fails --deny-new · 4 new findings$/);
  assert.deepEqual(await texts("#first li a"), IN_TERMINAL.slice(0, 3));
  assert.equal((await texts("#first .next")).length, 3);
  assert.deepEqual(await texts("#chart tbody th"), ["unit", "integration"]);
  assert.deepEqual(await texts("#others a"), ["2 not covered"]);
  for (const part of ["#headline", "#first", "#chart", "#others"]) assert(await isOnScreen(page.locator(part)), part);
}

/** @param {Reader} reader */
async function theFindingsAreTheTerminalsAndTheGates({ page, use, texts, open, picture }) {
  await open();
  await use(page.getByRole("link", { name: "4 new findings" }));
  await picture("findings");
  assert.deepEqual(IN_TERMINAL, ["banner", "stamps", "label", "fresh"]);
  assert.deepEqual(await texts("#functions a"), IN_TERMINAL);
  assert.deepEqual(await texts("#functions .badge"), ["unchecked", "unchecked", "unchecked", "not covered"]);
  assert.deepEqual(await texts("#functions .tag"), ["new", "new", "new", "new"]);

  await use(page.getByRole("link", { name: "1 that another type of test checks" }));
  assert.deepEqual([await texts("#functions a"), await texts("#functions .badge")], [["tax"], ["unchecked"]]);

  await use(page.getByRole("link", { name: "2 accepted" }));
  assert.deepEqual(await texts("#functions a"), ["legacy", "forgotten"]);
  assert.deepEqual(await texts("#functions .tag"), ["accepted", "accepted"]);
  assert.deepEqual(await page.locator("#files td:last-child").allTextContents(), ["2"]);
  await use(page.locator("#functions a").first());
  assert.match((await texts(".card[open]"))[0], /legacy\s+accepted[^]*Accepted: from before/);
}

/** @param {Reader} reader */
async function aSavedPatchApplies({ page, use, open, picture }) {
  for (const [id, lineEnd] of [[`${SHOP}:banner`, ";\n"], ["post/src/lib.rs:stamps", ";\r\n"]]) {
    await open(`#fn=${id}`);
    await use(page.getByRole("button", { name: "Save patch" }));
    const input = await takeDownload();
    assert(input.includes(lineEnd));
    execFileSync("git", ["apply", "--check"], { input });
  }
  await picture("patch");
}

/** @param {Reader} reader */
async function aCopiedPatchApplies({ page, use, open }) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  for (const id of [`${SHOP}:banner`, "post/src/lib.rs:stamps"]) {
    await open(`#fn=${id}`);
    await use(page.getByRole("button", { name: "Copy patch" }));
    await page.getByText("Copied.").waitFor();
    execFileSync("git", ["apply", "--check"], { input: await page.evaluate(() => navigator.clipboard.readText()) });
  }
}

/** @param {Reader} reader */
async function aFileFitsTheScreen({ page, use, texts, open, picture }) {
  await open();
  const count = page.locator("#files tr", { hasText: SHOP }).locator(".bad");
  await count.evaluate((cell) => scrollBy(0, cell.getBoundingClientRect().top - 200));
  assert(await isOnScreen(count));
  await use(page.locator("#files").getByRole("link", { name: SHOP }));
  await use(page.locator(".card > summary", { hasText: "banner" }));
  await picture("file");
  assert.deepEqual(await texts("#path, #tally"), [SHOP, "3 unchecked"]);
  for (const part of ["#path", "#tally"]) assert(await isOnScreen(page.locator(part)), part);
  const name = page.locator(".card[open] dd code", { hasText: "small_telephone" }).first();
  await name.scrollIntoViewIfNeeded();
  assert((await isOnScreen(name)) && (await name.evaluate((code) => code.getClientRects().length)) <= 3);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

/** @param {Reader} reader */
async function stepsGoThroughTheFindingsOfTheOpenFileFirst({ page, use, texts, open }) {
  const place = () => texts("#position, .card[open] > summary > code");
  // A search that is out of sight hides nothing.
  await open(`#find=nothing&file=${SHOP}`);
  assert.deepEqual(await texts("kbd"), ["p", "n"]);
  await use(page.getByRole("button", { name: "Next finding" }));
  assert.deepEqual(await place(), ["1 of 4", "banner"]);
  for (const [key, ...expected] of [
    ["n", "2 of 4", "label"],
    ["n", "3 of 4", "fresh"],
    ["n", "4 of 4", "stamps"],
    ["p", "3 of 4", "fresh"],
  ]) {
    await page.keyboard.press(key);
    assert.deepEqual(await place(), expected);
  }
  // More steps than a browser lets a page write to its history.
  await page.evaluate(() => {
    for (let count = 0; count < 251; count++) document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true }));
  });
  assert.deepEqual(await place(), ["2 of 4", "label"]);
  await page.waitForFunction(() => location.hash.endsWith(":label"));

  await open("#file=post/src/lib.rs");
  await page.keyboard.press("n");
  assert.deepEqual(await place(), ["4 of 4", "stamps"]);
}

/** @param {Reader} reader */
async function openCardsSurviveAReload({ page, use, texts, open }) {
  await open(`#file=${SHOP}`);
  for (const name of ["legacy", "fresh"]) await use(page.locator(".card > summary", { hasText: name }));
  await page.waitForFunction(() => location.hash.endsWith(":fresh"));
  await page.reload();
  assert.deepEqual(await texts(".card[open] > summary > code"), ["legacy", "fresh"]);
}

/** @param {Reader} reader */
async function aCauseIsShownOnlyForItsTypeOfTest({ page, texts, open }) {
  await open(`#type=integration&fn=${SHOP}:tax`);
  assert.match((await texts(".card[open] .cause"))[0], /^Why, for integration tests/);
  await page.selectOption("#type", "unit");
  assert.deepEqual(await texts(".card[open] :is(.cause, .next)"), []);
}

/** @param {Reader} reader */
async function valuesAreShownAsTheyAre({ page, use, texts, open }) {
  await open(`#fn=${SHOP}:banner`);
  assert((await texts(".card[open] .cause code")).includes('"a `SHOP` b"'));
  await open(`#fn=${SHOP}:label`);
  assert.deepEqual(await texts(".card[open] .value > code"), []);
  await use(page.locator(".card[open] .value > summary"));
  assert.deepEqual(await texts(".card[open] .value > code"), [`Label("one \`tick\` ${"long ".repeat(30)}end")`]);
}

/** @param {Reader} reader */
async function aSearchAlwaysAnswers({ page, texts, open }) {
  await open();
  await page.fill("#text", "absent");
  assert.deepEqual(await texts("#results h2, #nothing"), ["No function or test matches “absent”."]);
  await page.fill("#text", `${SHOP}:10`);
  assert.deepEqual(await texts("#found-tests code"), ["totals"]);
  for (const text of ["crate::Cart::total", "shop::Cart::total"]) {
    await page.fill("#text", text);
    assert.deepEqual(await texts("#functions a"), ["Cart::total"]);
  }
}

const IN_EVERY_BROWSER = [
  theFirstScreenSaysWhatToDo,
  theFindingsAreTheTerminalsAndTheGates,
  aSavedPatchApplies,
  aFileFitsTheScreen,
  stepsGoThroughTheFindingsOfTheOpenFileFirst,
  openCardsSurviveAReload,
  aCauseIsShownOnlyForItsTypeOfTest,
  valuesAreShownAsTheyAre,
  aSearchAlwaysAnswers,
];

// Any two of width, colours and way of pointing meet in every combination.
for (const [browser, width, colorScheme, hand] of /** @type {const} */ ([
  ["chromium", 1280, "light", "mouse"],
  ["chromium", 1280, "dark", "keyboard"],
  ["chromium", 390, "light", "keyboard"],
  ["chromium", 390, "dark", "mouse"],
  ["firefox", 1280, "light", "mouse"],
])) {
  const setting = [browser, width, colorScheme, hand].join("-");
  /** @param {import("./browser.js").Page} page */
  const steps = async (page) => {
    /** @type {Reader} */
    const reader = {
      page,
      use: (control) => (hand === "mouse" ? control.click() : control.press("Enter")),
      texts: (selector) => page.locator(selector).filter({ visible: true }).allInnerTexts(),
      open: async (hash = "") => {
        await page.goto("about:blank");
        await page.goto(url + hash);
      },
      picture: async (name) => {
        if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${setting}.png` });
      },
    };
    // Only Chromium lets a test read the clipboard.
    for (const check of browser === "chromium" ? [...IN_EVERY_BROWSER, aCopiedPatchApplies] : IN_EVERY_BROWSER) {
      console.log(setting, check.name);
      await check(reader);
    }
  };
  await inBrowser(steps, browser, { viewport: { width, height: 800 }, colorScheme });
}
