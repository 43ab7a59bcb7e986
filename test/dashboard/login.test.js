import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { it } from "node:test";
import {
  assertNoFaults,
  button,
  inChromium,
  jobIs,
  link,
  logIn,
  newProfile,
  open,
  region,
  sees,
} from "./browser.js";
import { Cluster } from "./cluster.js";

inChromium("a login", () => {
  it("comes from a link that works once, and lasts until its user logs out", async (t) => {
    const cluster = await Cluster.start(t);
    const url = await cluster.rota("dashboard");
    const page = await open(t, url);
    assert.equal(page.url(), new URL("/", url).href);
    assert.equal(await page.evaluate(() => document.cookie), "");

    const stranger = await (await newProfile(t)).newPage();
    for (const address of [url, page.url()]) {
      assert.equal((await stranger.goto(address)).status(), 401);
      await sees(stranger, "rota dashboard");
    }

    await page.reload();
    await sees(page, "No jobs yet");
    await button(page, "Log out").click();
    await sees(page, "You are not logged in");
    assertNoFaults(page, /status of 401/);
    assert.equal((await page.reload()).status(), 401);
  });

  it("gives another user no button, output or insight of a job", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    job.print("confidential\n");
    await cluster.rota("insight", job.id, '"confidential"');
    const page = await logIn(t, await cluster.user("bob"), `/jobs/${job.id}`);
    await jobIs(page, "running");
    await sees(page, "The output is private");
    assert.equal(await page.getByRole("group", { name: "Actions" }).getByRole("button").count(), 0);
    assert.equal(await region(page, "Insight").count(), 0);
    assert.doesNotMatch(await page.content(), /confidential/);
    await link(page, "Nodes").click();
    await sees(page, "1 pod");
    assert.equal(await button(page, "Drain…").count(), 0);
    assertNoFaults(page);
  });

  it("puts a job's token in its links for the owner alone", async (t) => {
    const cluster = await Cluster.start(t, { flags: ["--address", "127.0.0.1"] });
    // Rota's own gate checks the token, so any server will do behind it.
    const program = `#!${process.execPath}
      const flag = (name) => process.argv.find((word) => word.startsWith(name)).split("=")[1];
      require("http").createServer((_, reply) => reply.end("charts")).listen(flag("--port"), flag("--host"));`;
    chmodSync(cluster.write("tensorboard", program), 0o700);
    const path = `PATH=${cluster.folder}:${process.env.PATH}`;
    const job = await cluster.submitPrinter("train", "--endpoint", "tensorboard", "--env", path);

    const owner = await logIn(t, cluster, `/jobs/${job.id}`);
    const opened = owner.context().waitForEvent("page");
    await region(owner, "Endpoints").locator("a[href*=token]").click();
    await sees(await opened, "charts");
    const other = await logIn(t, await cluster.user("bob"), `/jobs/${job.id}`);
    const plain = await region(other, "Endpoints").getByRole("link").getAttribute("href");
    assert.match(plain, /^http:\/\/127\.0\.0\.1:\d+\/$/);
    assertNoFaults(other);
  });

  it("is of no use to a page on another port", async (t) => {
    const cluster = await Cluster.start(t);
    const job = await cluster.submitPrinter("train");
    const page = await logIn(t, cluster, `/jobs/${job.id}`);
    await jobIs(page, "running");

    // Such as a job's endpoint. It is the same site, so the browser does send the cookie.
    const server = createServer((_, reply) =>
      reply.setHeader("Content-Type", "text/html").end("<p>"),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      server.close();
      server.closeAllConnections();
    });
    const other = await page.context().newPage();
    await other.goto(`http://127.0.0.1:${server.address().port}/`);
    const url = new URL("/api/control", page.url()).href;
    const body = JSON.stringify({ action: "kill", jobs: [Number(job.id)] });

    const outcomes = await other.evaluate(
      async ({ url, body }) => {
        const request = { method: "POST", credentials: "include", body };
        const headers = { "Content-Type": "application/json" };
        const blind = await fetch(url, { ...request, mode: "no-cors" }).catch(() => null);
        const read = await fetch(url, { ...request, headers }).catch(() => null);
        return [blind?.ok ?? false, read];
      },
      { url, body },
    );
    assert.deepEqual(outcomes, [false, null]);

    const answer = other.waitForResponse(url);
    await other.evaluate(
      ({ url, body }) => {
        const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
        const form = make("form", { method: "POST", action: url, enctype: "text/plain" });
        form.append(make("input", { name: body }));
        document.body.appendChild(form).submit();
      },
      { url, body },
    );
    assert.equal((await answer).status(), 403);
    assert.equal((await cluster.json("show", job.id)).state, "running");
    assertNoFaults(page);
  });
});
