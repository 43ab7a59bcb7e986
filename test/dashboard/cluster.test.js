import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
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
  open,
  region,
  sees,
} from "./browser.js";
import { Cluster } from "./cluster.js";

const nodeIs = (node, state) => hasTexts(node.locator(".state"), [state]);

async function withOneNode(t, config) {
  const cluster = await Cluster.start(t, { flags: ["--no-local-node"], config });
  await cluster.addNode("n1", "--cpus", "8", "--gpus", "4", "--label", "rack=a");
  return cluster;
}

inChromium("the cluster", () => {
  it("shows who holds each GPU, and drains, disables and enables a node", async (t) => {
    const cluster = await withOneNode(t);
    const job = await cluster.submitPrinter("train", "--gpus", "2");
    await cluster.rota("wait", job.id, "--for", "running");
    await cluster.addNode("n2", "--gpus", "0", "--label", "rack=b");
    const page = await logIn(t, cluster, "/nodes");
    const node = region(page, "Node n1");
    await hasTexts(node.getByRole("link", { name: /^GPU \d: job 1 train/ }).locator("strong"), [
      "train",
      "train",
    ]);
    assert.equal(await node.getByText("free", { exact: true }).count(), 2);
    await page.getByLabel("Name, label").fill("rack=a");
    await hasTexts(page.getByRole("heading", { level: 2 }), ["n1"]);

    await button(node, "Drain…").click();
    await page.getByLabel("Note").fill("new fans");
    await button(page, "Drain node").click();
    await nodeIs(node, "draining");
    await sees(node, "new fans");
    assert.equal((await cluster.json("show", job.id)).state, "running");
    await button(node, "Disable…").click();
    await button(page, "Disable node").click();
    await nodeIs(node, "disabled");
    await cluster.rota("wait", job.id, "--for", "queued");
    await button(node, "Enable").click();
    await nodeIs(node, "ready");
    await cluster.rota("wait", job.id, "--for", "running");
    assertNoFaults(page);
  });

  it("shows queues against their quotas and the demand, and approves a job", async (t) => {
    const cluster = await withOneNode(t, {
      queues: { default: { quota: { gpu: 3 } }, guests: { gpusPerUser: 1 } },
    });
    const page = await logIn(t, cluster, "/queues");
    await sees(page, "No pod is waiting");
    await cluster.submitPrinter("first", "--gpus", "2");
    await cluster.submitPrinter("second", "--gpus", "2");
    await sees(region(page, "Queue default"), "2 of 3");
    await hasTexts(page.getByRole("table", { name: "Demand" }).getByRole("cell"), [
      "–",
      "–",
      "1",
      "–",
    ]);

    const ada = await cluster.user("ada");
    await ada.rota("submit", "--name", "large", "--queue", "guests", "--gpus", "8", "--", "true");
    await link(region(page, "Queue guests"), "1 unapproved").click();
    await link(page, "large").click();
    await button(page, "Approve").click();
    await jobIs(page, "queued");
    await sees(region(page, "Why"), "Infeasible");
    assertNoFaults(page);
  });

  it("slides back to an earlier state, where nothing can be changed", async (t) => {
    const cluster = await withOneNode(t);
    const job = await cluster.submitPrinter("train", "--gpus", "1");
    await cluster.rota("wait", job.id, "--for", "running");
    await cluster.rota("node", "drain", "n1");
    const page = await logIn(t, cluster, "/nodes");
    const node = region(page, "Node n1");
    await nodeIs(node, "draining");

    await button(page, "One change back").click();
    await nodeIs(node, "ready");
    await sees(page.getByRole("status"), "The past");
    assert.equal(await node.getByRole("button").count(), 0);
    await cluster.rota("kill", job.id);
    await cluster.rota("wait", job.id, "--for", "killed");
    await node.getByRole("link", { name: /^GPU \d: job 1/ }).click();
    await page.reload();
    await jobIs(page, "running");
    assert.equal(await page.getByRole("group", { name: "Actions" }).count(), 0);
    await button(page, "Back to now").click();
    await jobIs(page, "killed");

    const placing = region(page, "Events").getByRole("listitem").filter({ hasText: "GangPlaced" });
    await placing.getByRole("button").click();
    await jobIs(page, "scheduling");
    await button(page, "One change forward").click();
    await jobIs(page, "running");

    await link(page, "Jobs").click();
    await page.getByRole("slider").fill("0");
    await sees(page, "No jobs at this moment");
    await page.getByRole("slider").press("End");
    await jobsAre(page, ["train"]);
    await sees(page.getByRole("status"), "Live");

    // The browser's time zone is five and a half hours ahead.
    const { endedAt } = await cluster.json("show", job.id);
    const typeTime = async (ms) => {
      const local = new Date(ms + 5.5 * 3600_000).toISOString().slice(0, 19);
      await page.getByTitle("Go to a time").click();
      await page.getByLabel("Local time").fill(local.replace(/:00$/, ""));
      await button(page, "Go").click();
      await page.locator("dialog").waitFor({ state: "detached" });
    };
    await typeTime(Date.parse(endedAt) - 3600_000);
    await sees(page, "No jobs at this moment");
    await typeTime(Date.parse(endedAt));
    await hasTexts(page.getByRole("table").locator(".state"), ["killed"]);
    await sees(page.getByRole("status"), "The past");
    assertNoFaults(page);
  });

  it("is served read-only from a copied log", async (t) => {
    const cluster = await withOneNode(t);
    const job = await cluster.submitPrinter("train", "--gpus", "1");
    await cluster.rota("wait", job.id, "--for", "running");
    await cluster.killController();
    const copy = join(cluster.folder, "copy");
    cpSync(cluster.home, copy, { recursive: true, filter: (path) => !path.endsWith(".sock") });

    const page = await open(t, await cluster.serveLog(copy));
    await sees(page, "A copied log, read-only");
    await link(page, "Queues").click();
    await link(page, "1 running").waitFor();
    await link(page, "Nodes").click();
    await page.getByRole("link", { name: /^GPU \d: job 1/ }).click();
    await jobIs(page, "running");
    await sees(page, "Output is not part of the history");
    assert.equal(await page.getByRole("group", { name: "Actions" }).count(), 0);
    await button(page, "One change back").click();
    await jobIs(page, "scheduling");
    await button(page, "Back to the end").click();
    await jobIs(page, "running");
    assertNoFaults(page);
  });
});
