// One Chromium for the tests of a file.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, before, describe } from "node:test";
import { chromium } from "playwright-core";
import { eventually, PATIENCE_MS } from "./cluster.js";

const QUIET = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

let browser;

function launch() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: QUIET });
}

export function inChromium(title, tests) {
  describe(title, () => {
    before(async () => (browser = await launch()));
    after(() => browser.close());
    tests();
  });
}

/** A browser profile of its own. */
export async function newProfile(test) {
  const context = await browser.newContext({ timezoneId: "Asia/Kolkata" });
  context.setDefaultTimeout(PATIENCE_MS);
  test.after(() => context.close());
  return context;
}

/**
 * Opens a login link. `page.faults` collects what must never happen: an error in the console, which
 * includes any violation of the content security policy; an alert; a request to another origin.
 */
export async function open(test, link, route = "") {
  const page = await (await newProfile(test)).newPage();
  page.faults = [];
  page.on("pageerror", (error) => page.faults.push(String(error)));
  page.on("console", (line) => line.type() === "error" && page.faults.push(line.text()));
  page.on("dialog", (dialog) => page.faults.push(`alert ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(link).origin) page.faults.push(request.url());
  });
  await page.goto(route ? `${link}#${route}` : link);
  await page.getByRole("main").waitFor();
  return page;
}

/** `who` is a cluster, for its admin, or one of its users. */
export async function logIn(test, who, route) {
  return open(test, await who.rota("dashboard"), route);
}

export function assertNoFaults(page, expected = /$^/) {
  assert.deepEqual(
    page.faults.filter((fault) => !expected.test(fault)),
    [],
  );
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();

/** Waits until the elements have exactly these texts. */
export function hasTexts(locator, texts) {
  return eventually(async () => assert.deepEqual(await locator.allTextContents(), texts));
}

export const jobIs = (page, state) => hasTexts(page.locator(".job-title .state"), [state]);
export const logIs = (page, lines) => hasTexts(page.getByRole("log").locator(".line"), lines);
export const jobsAre = (page, names) =>
  hasTexts(page.getByRole("table", { name: "Jobs" }).getByRole("link"), names);
