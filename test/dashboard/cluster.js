// A real controller in a folder of its own, with its agents.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

export const PATIENCE_MS = 20_000;

const program = (name) => join(process.env.ROTA_BIN, name);

/** Repeats `check` until it does not throw, and returns what it returned. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await pause(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

async function end(child, signal) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill(signal);
  await once(child, "exit");
}

export class Cluster {
  folder = mkdtempSync(join(tmpdir(), "rota-dashboard-"));
  home = join(this.folder, "home");
  #env = { PATH: process.env.PATH, HOME: this.folder };
  #children = [];
  #flags;
  #controller;

  /** It is stopped when the test ends. */
  static async start(test, { flags = ["--cpus", "8", "--gpus", "2"], config } = {}) {
    const cluster = new Cluster();
    test.after(() => cluster.stop());
    const configFlags = config ? ["--config", cluster.write("config.json", config)] : [];
    cluster.#flags = ["--home", cluster.home, ...flags, ...configFlags];
    await cluster.startController();
    return cluster;
  }

  write(name, content) {
    const path = join(this.folder, name);
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), {
      mode: 0o600,
    });
    return path;
  }

  #spawn(name, args, stdout = "ignore") {
    const child = spawn(program(name), args, {
      env: this.#env,
      stdio: ["ignore", stdout, "ignore"],
    });
    this.#children.push(child);
    return child;
  }

  async #run(args, env) {
    const options = { env: { ...this.#env, ...env }, cwd: this.folder, timeout: PATIENCE_MS };
    return (await promisify(execFile)(program("rota"), args, options)).stdout.trim();
  }

  rota(...args) {
    return this.#run(args, { ROTA_HOME: this.home });
  }

  async json(...args) {
    return JSON.parse(await this.rota(...args, "--json"));
  }

  async startController() {
    this.#controller = this.#spawn("rotad", this.#flags);
    await eventually(() => this.rota("status"));
  }

  killController() {
    return end(this.#controller, "SIGKILL");
  }

  async #credential(role, name) {
    return this.write(`${name}.pem`, `${await this.rota("credential", "create", role, name)}\n`);
  }

  async addNode(name, ...flags) {
    const { listen } = await this.json("status");
    const joining = ["--join", listen, "--credential", await this.#credential("--node", name)];
    this.#spawn("rota-agent", ["--home", join(this.folder, name), ...joining, ...flags]);
    await eventually(async () => {
      const nodes = await this.json("nodes");
      if (!nodes.some((node) => node.name === name)) throw new Error(`${name} has not joined`);
    });
  }

  /** One who is no admin. */
  async user(name) {
    const { listen } = await this.json("status");
    const env = { ROTA_ADDRESS: listen, ROTA_CREDENTIAL: await this.#credential("--user", name) };
    return { rota: (...args) => this.#run(args, env) };
  }

  /** Submits a job that runs until it is stopped, and prints whatever it is told to. */
  async submitPrinter(name, ...flags) {
    const file = this.write(`printer-${name.replace(/\W/g, "")}`, "");
    const command = ["tail", "-c", "+1", "-s", "0.05", "-f", file];
    const id = await this.rota("submit", "--name", name, ...flags, "--", ...command);
    return { id, print: (text) => appendFileSync(file, text) };
  }

  /** Starts `rota-replay serve`, and returns its link. */
  async serveLog(folder) {
    const child = this.#spawn("rota-replay", ["serve", folder], "pipe");
    for await (const line of createInterface(child.stdout)) return line;
    throw new Error("rota-replay printed no link");
  }

  /** Pods outlive the daemons, so the jobs go first. */
  async stop() {
    try {
      if (this.#controller.signalCode !== null) await this.startController();
      await eventually(async () => {
        const jobs = await this.rota("list", "--ids");
        if (jobs === "") return;
        await this.rota("kill", ...jobs.split(/\s+/));
        throw new Error(`jobs are left: ${jobs}`);
      });
    } finally {
      await Promise.all(this.#children.map((child) => end(child, "SIGTERM")));
      rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    }
  }
}
