// Opens a local page in a headless browser.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { chromium, firefox } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

/** @param {string[]} names */
function onPath(names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  assert(path, `no ${names[0]} on PATH; run .ci/install-browser`);
  return path;
}

const downloadsPath = resolve("downloads");
/** The names that browsers give a file while they write it. */
const UNFINISHED = /^\.|\.(part|crdownload)$/;

/** Waits for a download, and removes it. Playwright misses Firefox's event for one. @returns {Promise<string>} */
export async function takeDownload() {
  // A browser makes the folder only once its first download has begun.
  mkdirSync(downloadsPath, { recursive: true });
  // The limit only keeps a broken test from hanging.
  for (let tries = 0; tries < 1200; tries++) {
    const name = readdirSync(downloadsPath).find((each) => !UNFINISHED.test(each));
    const text = name && readFileSync(join(downloadsPath, name), "utf8");
    if (text) {
      rmSync(join(downloadsPath, name));
      return text;
    }
    await setTimeout(50);
  }
  assert.fail("nothing was downloaded");
}

const LAUNCH = {
  chromium: () =>
    chromium.launch({
      executablePath: onPath(["chromium", "chromium-browser", "google-chrome"]),
      args: ["--disable-gpu", "--disable-quic"],
      downloadsPath,
    }),
  // This channel drives an unpatched Firefox, through WebDriver BiDi. Playwright 1.66 sends a command that Debian's
  // Firefox lacks, so package.json asks for an earlier one.
  firefox: () => firefox.launch({ executablePath: onPath(["firefox-esr", "firefox"]), channel: "moz-firefox", downloadsPath }),
};

/**
 * Runs `steps` on a blank tab, and fails if any page logs an error or asks for more than a local file.
 * @param {(page: Page) => Promise<void>} steps
 * @param {keyof typeof LAUNCH} name
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function inBrowser(steps, name = "chromium", options = {}) {
  const browser = await LAUNCH[name]();
  try {
    const page = await browser.newPage({ offline: true, ...options });
    /** @type {string[]} */
    const faults = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()));
    await steps(page).finally(() => assert.deepEqual(faults, []));
  } finally {
    await browser.close();
  }
}
