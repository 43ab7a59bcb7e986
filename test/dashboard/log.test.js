import assert from "node:assert/strict";
import { it } from "node:test";
import {
  assertNoFaults,
  button,
  hasTexts,
  inChromium,
  jobIs,
  jobsAre,
  link,
  logIn,
  logIs,
  region,
  sees,
} from "./browser.js";
import { Cluster, eventually } from "./cluster.js";

const numbered = (from, to) => Array.from({ length: to - from }, (_, i) => `line ${from + i}`);

inChromium("a log", () => {
  it("follows its job, and can be searched", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    const page = await logIn(t, cluster, `/jobs/${job.id}`);
    const log = page.getByRole("log");
    await sees(log, "Nothing has been written yet");
    job.print("loss (a) 1\n 10%\r 20%");
    await logIs(page, ["loss (a) 1", " 20%"]);
    job.print("\r100%\r\nLoss (A) 2\n");
    await logIs(page, ["loss (a) 1", "100%", "Loss (A) 2"]);

    job.print(`${numbered(0, 200).join("\n")}\n`);
    await sees(log, "line 199");
    const below = () => log.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    assert.ok((await below()) < 2);

    await page.getByLabel("Search the log").fill("loss (a");
    await hasTexts(log.locator("mark"), ["loss (a", "Loss (A"]);
    await page.keyboard.press("Enter");
    await sees(page, "1 of 2 lines");
    job.print("one more\n");
    await sees(log, "one more");
    assert.ok((await below()) > 1000, "new output must not pull the reader away from a match");
    await page.getByLabel("Only matches").check();
    await logIs(page, ["loss (a) 1", "Loss (A) 2"]);
    assertNoFaults(page);
  });

  it("waits for the rest of a character that is half written", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    const word = Buffer.from("café");
    job.print(word.subarray(0, -1));
    const page = await logIn(t, cluster, `/jobs/${job.id}`);
    await logIs(page, ["caf"]);
    await page.waitForResponse("**/api/output");
    job.print(word.subarray(-1));
    await logIs(page, ["café"]);
    assertNoFaults(page);
  });

  it("keeps the end of a long output, and searches all of it", async (t) => {
    const cluster = await Cluster.start(t);
    const id = await cluster.rota("submit", "--", "sh", "-c", "echo the needle; seq 300000");
    await cluster.rota("wait", id);
    const page = await logIn(t, cluster, `/jobs/${id}`);
    const lines = page.getByRole("log").locator(".line");
    await hasTexts(lines.last(), ["300000"]);
    assert.equal(await lines.count(), 10_000);
    await sees(page, "This is the end of the output");
    await page.getByLabel("Search the log").fill("295050");
    await page.keyboard.press("Enter");
    await sees(page, "1 of 1 line");
    await eventually(async () => {
      const box = await page.getByRole("log").boundingBox();
      const { y } = await page.locator("mark").boundingBox();
      assert.ok(y > box.y && y < box.y + box.height, "the match must be in sight");
    });
    await page.getByLabel("Search the log").fill("needle");
    await page.getByLabel("Only matches").check();
    await logIs(page, ["the needle"]);
    assertNoFaults(page);
  });

  it("keeps following a flood", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    const page = await logIn(t, cluster, `/jobs/${job.id}`);
    const log = page.getByRole("log");
    await sees(log, "Nothing has been written yet");
    job.print(`${numbered(0, 1_000_000).join("\n")}\n`);
    await hasTexts(log.locator(".line").last(), ["line 999999"]);
    job.print("the end\n");
    await logIs(page, [...numbered(990_001, 1_000_000), "the end"]);
    assert.ok(await page.getByLabel("Follow").isChecked());
    assertNoFaults(page);
  });

  it("is chosen by pod, attempt and stream", async (t) => {
    const cluster = await Cluster.start(t);
    const script =
      'echo "out $ROTA_RANK/$ROTA_ATTEMPT"; echo err >&2; [ $ROTA_RANK$ROTA_ATTEMPT != 01 ]';
    const flags = ["--replicas", "2", "--retries", "1", "--backoff", "0s"];
    const id = await cluster.rota("submit", ...flags, "--", "sh", "-c", script);
    await cluster.rota("wait", id);
    const page = await logIn(t, cluster, `/jobs/${id}`);
    await logIs(page, ["out 0/2", "err"]);
    await page.getByLabel("Stream").selectOption("stdout");
    await logIs(page, ["out 0/2"]);
    await page.getByRole("link", { name: "Attempt 1 of worker-0: failed with code 1" }).click();
    await logIs(page, ["out 0/1"]);
    await page.getByLabel("Pod", { exact: true }).selectOption("worker-1");
    await logIs(page, ["out 1/2"]);
    assertNoFaults(page);
  });

  it("shows HTML and terminal escapes as text, as do names and insights", async (t) => {
    const cluster = await Cluster.start(t);
    const html = "<img src=x onerror=alert(1)>";
    const job = await cluster.submitPrinter(html, "--gpus", "1");
    job.print(`<script>alert(2)</script>\n\x1b[2J\x1b[31m${html}\x1b[0m\n`);
    job.print(
      "\x1b]0;title\x07\x1b]8;;javascript:alert(3)\x1b\\click\x1b]8;;\x1b\\ \x1bc\x08\u202eend\n",
    );
    await cluster.rota("insight", job.id, JSON.stringify({ [html]: `<b>${html}</b>` }));
    const page = await logIn(t, cluster);
    const assertNoMarkup = async () =>
      assert.equal(await page.locator("main :is(img, script, .tree b)").count(), 0);

    await jobsAre(page, [html]);
    await assertNoMarkup();
    await link(page, html).click();
    await logIs(page, ["<script>alert(2)</script>", html, "click \\x1bc\\x08\\u202eend"]);
    await sees(region(page, "Insight"), `<b>${html}</b>`);
    await hasTexts(page.getByRole("heading", { level: 1 }), [`1 ${html}`]);
    await button(page, "Kill…").click();
    await sees(page.getByRole("dialog"), html);
    await assertNoMarkup();
    await button(page, "Cancel").click();
    await link(page, "Nodes").click();
    await sees(page.getByRole("list", { name: /^GPUs of/ }), html);
    await assertNoMarkup();
    assertNoFaults(page);
  });

  it("loses and repeats nothing when the controller is killed", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    job.print("before\nhalf ");
    const page = await logIn(t, cluster, `/jobs/${job.id}`);
    await logIs(page, ["before", "half "]);

    await cluster.killController();
    await sees(page.getByRole("alert"), "Reconnecting");
    job.print("a line\nmeanwhile\n");
    await cluster.startController();
    await page.getByRole("alert").waitFor({ state: "detached" });
    job.print("after\n");
    await logIs(page, ["before", "half a line", "meanwhile", "after"]);
    await cluster.rota("pause", job.id);
    await jobIs(page, "paused");
    assertNoFaults(page, /^Failed to load resource: (net::|.* status of 503)/);
  });

  it("holds two connections at most, and none in a hidden tab", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    const page = await logIn(t, cluster, "/queues");
    const waiting = new Set();
    page.on("request", (request) => /"wait/.test(request.postData()) && waiting.add(request));
    page.on("requestfinished", (request) => waiting.delete(request));
    page.on("requestfailed", (request) => waiting.delete(request));
    const holds = (count) => eventually(() => assert.equal(waiting.size, count));
    // A headless browser never hides a tab.
    const hide = (value) =>
      page.evaluate((hidden) => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);

    job.print("seen\n");
    await link(page, "Jobs").click();
    await link(page, "train").click();
    await logIs(page, ["seen"]);
    await holds(2);
    await hide(true);
    await holds(0);
    job.print("unseen\n");
    await hide(false);
    await logIs(page, ["seen", "unseen"]);
    await holds(2);
    assertNoFaults(page);
  });
});
