// Opens the Stryker report of the awkward project in tests/cli/html.rs in the real viewer. Argument: the report.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inBrowser } from "./browser.js";

const path = process.argv[2];
const viewer = new URL("node_modules/mutation-testing-elements/dist/mutation-test-elements.js", import.meta.url);
const holder = `${path}.html`;
writeFileSync(holder, `<!doctype html><meta charset="utf-8"><script src="${viewer}"></script><mutation-test-report-app>`);

await inBrowser(async (page) => {
  await page.goto(pathToFileURL(holder).href);
  const report = JSON.parse(readFileSync(path, "utf8"));
  await page.locator("mutation-test-report-app").evaluate((app, report) => void Object.assign(app, { report }), report);
  await page.getByRole("link", { name: "more.rs" }).waitFor();
  await page.getByRole("link", { name: "lib.rs" }).click();

  // The viewer underlines just what changed, after wide characters in a file with CRLF and a byte order mark.
  const { mutants } = report.files["src/lib.rs"];
  const change = mutants.find((/** @type {any} */ each) => each.mutatorName === "arithmetic");
  const underlined = page.locator(`span.mutant[data-mutant-id="${change.id}"]`);
  await underlined.first().waitFor();
  assert.equal((await underlined.allTextContents()).join(""), "n * 2");
  assert.match(await page.locator("mte-file code").innerText(), /<\/script><!-- <script>/);

  await page.locator("mte-state-filter input[value=Killed]").check();
  const killed = mutants.find((/** @type {any} */ each) => each.status === "Killed");
  await page.locator(`svg[data-mutant-id="${killed.id}"]`).click();
  await page.getByText('Killed by: tests::"doubles" </script><!--<b>').waitFor();

  // An empty body is a mutant of no width.
  await page.goto(`${pathToFileURL(holder)}#mutant/more.rs`);
  await page.locator("mte-file code").getByText("nothing").waitFor();

  await page.getByRole("tab", { name: "Tests" }).click();
  await page.getByRole("link", { name: "outside.rs" }).click();
  await page.locator("mte-test-file").getByText("runs").first().waitFor();
});
