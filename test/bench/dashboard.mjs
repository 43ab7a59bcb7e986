// The dashboard and /metrics with many jobs waiting, and what they cost submissions.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { parseArgs, promisify } from "node:util";
import { assertNoFaults, inChromium, logIn, newProfile } from "../dashboard/browser.js";
import { Cluster } from "../dashboard/cluster.js";

const CLIENT = join(process.env.ROTA_BIN, "../test/bin/rota-bench-client");
const CLIENTS = 8;
const SAMPLES = 3;

const { values } = parseArgs({
  options: {
    jobs: { type: "string", default: "100000" },
    rounds: { type: "string", default: "5" },
    seconds: { type: "string", default: "4" },
  },
});
const [jobs, rounds, seconds] = ["jobs", "rounds", "seconds"].map((flag) => {
  assert.match(values[flag], /^[1-9]\d*$/, `--${flag} takes a whole number above 0`);
  return Number(values[flag]);
});

const run = promisify(execFile);
const rowsOf = (page) => page.getByRole("table", { name: "Jobs" }).getByRole("link");

/** Returns the submissions a second. */
async function submit(cluster, inFlight, count, limit) {
  const words = ["queue", CLIENTS, inFlight, count, limit].map(String);
  const options = { env: { ROTA_HOME: cluster.home }, maxBuffer: Infinity };
  const [took, ...names] = (await run(CLIENT, words, options)).stdout.trim().split("\n");
  return names.length / Number(took);
}

const submissionRate = (cluster) => submit(cluster, 1, 1e9, seconds);

/** Returns a function that brings it back to just those jobs, since each trial adds many. */
async function fill(cluster) {
  const saved = join(cluster.folder, "saved");
  await submit(cluster, 64, jobs, 600);
  await cluster.killController();
  await run("cp", ["-a", join(cluster.home, "store"), saved]);
  return async () => {
    await cluster.killController();
    rmSync(join(cluster.home, "store"), { recursive: true });
    await run("cp", ["-a", saved, join(cluster.home, "store")]);
    await run("sync", ["--file-system", cluster.home]);
    await cluster.startController();
  };
}

/** From opening a login link in a new profile until the frame that has the first rows. */
async function firstPageMs(test, cluster) {
  const link = await cluster.rota("dashboard");
  const profile = await newProfile(test);
  const page = await profile.newPage();
  // Playwright's own waits look too seldom to be a clock.
  await page.addInitScript(() => {
    window.rowsAt = new Promise((resolve) => {
      const look = () =>
        document.querySelector("a[data-row]") ? resolve(Date.now()) : requestAnimationFrame(look);
      look();
    });
  });
  const began = Date.now();
  await page.goto(link);
  await rowsOf(page).first().waitFor();
  const took = (await page.evaluate(() => window.rowsAt)) - began;
  await profile.close();
  return took;
}

/** Returns a function that scrapes, and gives the milliseconds. */
async function scraperOf(cluster) {
  const url = `http://${(await cluster.json("status")).http}/metrics`;
  return async () => {
    const began = performance.now();
    const page = await (await fetch(url)).text();
    const took = performance.now() - began;
    assert.ok(Number(page.match(/^rota_jobs\{state="queued"\} (.*)$/m)?.[1]) >= jobs, page);
    return took;
  };
}

async function rateBesidePage(test, cluster) {
  const page = await logIn(test, cluster);
  const newest = await rowsOf(page).first().textContent();
  const rate = await submissionRate(cluster);
  assert.notEqual(await rowsOf(page).first().textContent(), newest, "the page is not live");
  assertNoFaults(page);
  await page.context().close();
  return rate;
}

async function rateBesideScrapes(test, cluster) {
  const scrape = await scraperOf(cluster);
  const scrapes = Array.from({ length: seconds }, (_, at) => pause(500 + 1000 * at).then(scrape));
  const [rate] = await Promise.all([submissionRate(cluster), ...scrapes]);
  return rate;
}

async function measure(test, cluster) {
  const reset = await fill(cluster);
  const samples = { firstPage: [], scrape: [], alone: [], page: [], scrapes: [] };
  await reset();
  const scrape = await scraperOf(cluster);
  await scrape(); // Node loads its HTTP client now.
  for (let sample = 0; sample < SAMPLES * rounds; ++sample) samples.scrape.push(await scrape());
  for (let round = 0; round < rounds; ++round) {
    samples.firstPage.push(await firstPageMs(test, cluster));
  }
  const trials = [
    ["alone", () => submissionRate(cluster)],
    ["page", rateBesidePage],
    ["scrapes", rateBesideScrapes],
  ];
  for (let round = 0; round < rounds; ++round) {
    for (const [name, trial] of trials) {
      await reset();
      samples[name].push(await trial(test, cluster));
    }
    trials.push(trials.shift()); // So that none is always the first.
  }
  return samples;
}

function median(samples) {
  const sorted = [...samples].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function tableOf(samples) {
  const text = (value) => value.toLocaleString("en", { maximumFractionDigits: +(value < 100) });
  function row(title, values, mark = "", met = () => true) {
    const range = `${text(Math.min(...values))} to ${text(Math.max(...values))}`;
    const result = mark && (met(median(values)) ? "met" : "missed");
    return `| ${title} | ${text(median(values))} | ${range} | ${mark} | ${result} |`;
  }
  function slowdown(rates) {
    const shares = rates.map((rate, round) => 100 * (1 - rate / samples.alone[round]));
    return row("Slower than alone in the same round, %", shares, "At most 10", (by) => by <= 10);
  }
  return [
    `| With ${text(jobs)} jobs waiting | Median | Range | Mark | Result |`,
    "|---|---|---|---|---|",
    row("Login to the first rows, ms", samples.firstPage, "Under 1,000", (ms) => ms < 1000),
    row("A scrape, ms", samples.scrape, "Under 50", (ms) => ms < 50),
    row(`Submissions/s, ${CLIENTS} clients, one call at a time`, samples.alone),
    row("The same, with a live Jobs page open", samples.page),
    slowdown(samples.page),
    row("The same, with a scrape each second", samples.scrapes),
    slowdown(samples.scrapes),
  ].join("\n");
}

inChromium("The dashboard's speed", () => {
  it(`rounds: ${rounds}`, async (test) => {
    // Its own stop() would kill each job first, and none of these has a pod.
    const cluster = await Cluster.start({ after() {} }, { flags: ["--cpus", "2", "--gpus", "0"] });
    try {
      console.log(tableOf(await measure(test, cluster)));
    } finally {
      await cluster.killController();
      rmSync(cluster.folder, { recursive: true, force: true, maxRetries: 5 });
    }
  });
});
