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
  region,
  sees,
} from "./browser.js";
import { Cluster, eventually } from "./cluster.js";

inChromium("jobs", () => {
  it("go from queued to running without a reload, and can be paused, resumed and killed", async (t) => {
    const cluster = await Cluster.start(t);
    const page = await logIn(t, cluster);
    await sees(page, "No jobs yet");
    let loads = 0;
    page.on("load", () => ++loads);

    const first = await cluster.submitPrinter("first", "--gpus", "2");
    const second = await cluster.submitPrinter("second", "--gpus", "1");
    const row = page.getByRole("row", { name: "second" });
    await sees(row, "Resources");
    await hasTexts(row.locator(".state"), ["queued"]);
    await link(page, "queued 1").waitFor();
    await cluster.rota("kill", first.id);
    await hasTexts(row.locator(".state"), ["running"]);

    await link(page, "second").click();
    await button(page, "Pause").click();
    await jobIs(page, "paused");
    await button(page, "Priority…").click();
    await page.getByRole("spinbutton").fill("150");
    await button(page, "Set priority").click();
    await sees(region(page, "Events"), "to 150");
    await button(page, "Resume").click();
    await jobIs(page, "running");
    await page.getByRole("link", { name: /^Attempt 1 of worker-0: stopped \(Paused\)/ }).waitFor();
    await page.getByRole("link", { name: /^Attempt 2 of worker-0: running/ }).waitFor();

    await button(page, "Kill…").click();
    await button(page, "Cancel").click();
    assert.equal((await cluster.json("show", second.id)).state, "running");
    await button(page, "Kill…").click();
    await button(page, "Kill job").click();
    await jobIs(page, "killed");
    await button(page, "Retry").click();
    await jobIs(page, "running");
    assert.equal(loads, 0);
    assertNoFaults(page);
  });

  it("are filtered and paged, also after a reload", async (t) => {
    const cluster = await Cluster.start(t, { config: { queues: { default: {}, other: {} } } });
    await cluster.rota(
      "submit",
      "--name",
      "Needle",
      "--queue",
      "other",
      "--cpus",
      "99",
      "--",
      "true",
    );
    const names = Array.from({ length: 55 }, (_, i) => `hay-${i}`);
    for (const name of names)
      await cluster.rota("submit", "--name", name, "--suspend", "--", "true");
    names.reverse();

    const page = await logIn(t, cluster);
    await jobsAre(page, names.slice(0, 50));
    await link(page, "Older").click();
    await jobsAre(page, [...names.slice(50), "Needle"]);
    await link(page, "Newer").click();
    await jobsAre(page, names.slice(0, 50));
    await link(page, "queued 1").click();
    await jobsAre(page, ["Needle"]);
    await page.getByLabel("Queue", { exact: true }).selectOption("default");
    await sees(page, "No job matches");
    await link(page, "Clear the filters").click();
    await page.getByLabel("Name, or id").fill("needl");
    await jobsAre(page, ["Needle"]);
    await page.reload();
    await jobsAre(page, ["Needle"]);
    assertNoFaults(page);
  });

  it("say why they failed, and an array shows each task", async (t) => {
    const cluster = await Cluster.start(t);
    const script =
      'echo "part $ROTA_TASK"; [ $ROTA_TASK != 2 ] || { echo no such file >&2; exit 7; }';
    const id = await cluster.rota("submit", "--array", "0-3", "--", "sh", "-c", script);
    const page = await logIn(t, cluster, `/jobs/${id}`);
    await jobIs(page, "failed");
    await sees(region(page, "Why"), "no such file");
    await sees(region(page, "Tasks"), "3 finished");
    await sees(page.getByRole("log"), "part 2");
    await page.getByRole("spinbutton", { name: "Task" }).fill("1");
    await button(page, "Show task").click();
    await sees(page.getByRole("log"), "part 1");
    await hasTexts(page.getByRole("table", { name: "Pods" }).getByRole("rowheader"), ["task 1"]);
    await page.goto(new URL("/#/jobs/99", page.url()).href);
    await link(page, "See all jobs.").waitFor();
    assertNoFaults(page);
  });

  it("show a service's endpoints, insight and use, and scale it", async (t) => {
    const cluster = await Cluster.start(t, { flags: ["--cpus", "8", "--address", "127.0.0.1"] });
    const server = `require("http").createServer((_, reply) => reply.end("served"))
      .listen(process.env.ROTA_PORT_API, "127.0.0.1")`;
    const flags = ["--kind", "service", "--endpoint", "api", "--memory", "1Gi"];
    const id = await cluster.rota("submit", ...flags, "--", process.execPath, "-e", server);
    const page = await logIn(t, cluster, `/jobs/${id}`);
    const endpoints = region(page, "Endpoints").getByRole("link");
    const [opened] = await Promise.all([page.context().waitForEvent("page"), endpoints.click()]);
    await sees(opened, "served");
    assert.equal(await endpoints.getAttribute("rel"), "noopener noreferrer");
    await sees(region(page, "Use against request"), /MiB of 1 GiB/);

    await sees(region(page, "Insight"), "None yet");
    await cluster.rota("insight", id, '{"best": {"loss": 0.21}, "seed": 9007199254740993}');
    await sees(region(page, "Insight"), "0.21");
    await sees(region(page, "Insight"), "9007199254740993");

    await button(page, "Scale…").click();
    await page.getByLabel("Pods of worker").fill("2");
    await button(page, "Scale").click();
    await eventually(async () => assert.equal(await endpoints.count(), 2));
    assertNoFaults(page);
  });

  it("can be found and controlled by keyboard alone", async (t) => {
    const cluster = await Cluster.start(t);
    await cluster.submitPrinter("train-a");
    await cluster.submitPrinter("train-b");
    await cluster.submitPrinter("other");
    const page = await logIn(t, cluster);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await jobsAre(page, ["other", "train-b", "train-a"]);
    await press("/", ..."train", "Escape");
    await jobsAre(page, ["train-b", "train-a"]);
    await press("j", "j", "Enter");
    await page.getByRole("heading", { name: "train-a" }).waitFor();
    await jobIs(page, "running");

    // Past the owner and the queue, and past Pause and Priority.
    await press("Tab", "Tab", "Tab", "Tab", "Tab", "Enter");
    await page.getByRole("dialog", { name: "Kill job 1?" }).waitFor();
    await press("Escape");
    await hasTexts(page.locator(":focus-visible"), ["Kill…"]);
    await page.locator("dialog").waitFor({ state: "detached" });
    await press("Enter");
    await hasTexts(page.locator(":focus"), ["Cancel"]);
    await press("Tab", "Enter");
    await jobIs(page, "killed");

    await press("[");
    await sees(page, "The past");
    await press("n");
    await sees(page, /^Live$/);
    await press("2");
    await page.getByRole("heading", { name: "Nodes" }).waitFor();
    await press("?");
    await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
    assertNoFaults(page);
  });
});
