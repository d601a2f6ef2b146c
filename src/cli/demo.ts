import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { defineCommand } from "./command.ts";
import { type DemoHost, writeTree } from "./demo/tree.ts";
import { printError, printLine } from "./output/printer.ts";
import { untilSignalled } from "./signals.ts";

const MAIN = join(import.meta.dir, "../main.ts");

export default defineCommand({
  meta: { name: "demo", description: "Start a small tree on this machine, until Ctrl-C" },
  args: {},
  async run() {
    const stop = untilSignalled();
    const folder = mkdtempSync(join(tmpdir(), "brine-"));
    const children = new Children();
    // Also when there is no time to wait, as after a closed standard output.
    process.on("exit", () => {
      children.signal("SIGKILL");
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    });
    try {
      await Promise.race([stop, showTree(writeTree(folder), children).then(() => stop)]);
      return 0;
    } finally {
      await children.stop();
    }
  },
});

async function showTree(levels: DemoHost[][], children: Children): Promise<void> {
  for (const level of levels) {
    await Promise.all(level.map((host) => startDaemon(host, children)));
    printLine(`Started brine ${level[0]?.role}: ${level.map(({ name }) => name).join(", ")}`);
  }
  const top = levels[0]?.[0]?.configDir ?? "";
  printLine("\n$ brine exec '*' test.ping");
  const [code] = await once(children.start(["exec", "-c", top, "*", "test.ping"], "inherit"), "exit");
  if (code !== 0) throw new Error("the ping failed");
  printLine(`
The tree is running. In another terminal, in this folder, try:

  export SALT_CONFIG_DIR=${top}
  alias brine='node_modules/.bin/bun src/main.ts'
  brine exec '*-web*' cmd.run uptime
  brine tree
  brine key
  brine run brine.status
  brine events

Ctrl-C stops the tree and removes its files.`);
}

/** Resolves when the daemon is ready for jobs. Its warnings and errors are passed on. */
function startDaemon({ name, role, configDir }: DemoHost, children: Children): Promise<void> {
  const child = children.start([role, "-c", configDir, "-l", "info"], "pipe");
  const readyLine = `"msg":"${role === "master" ? "ready" : "uplink connected"}"`;
  return new Promise((resolve, reject) => {
    createInterface({ input: child.stderr as NodeJS.ReadableStream }).on("line", (line) => {
      if (line.includes(readyLine)) resolve();
      if (!line.includes('"level":"info"') && !children.stopping) printError(`${name}: ${line}`);
    });
    // Ctrl-C can end a child before this process has heard of it.
    child.on("close", (_code, signal) => signal === "SIGINT" || reject(new Error(`${name} did not start`)));
  });
}

class Children {
  stopping = false;
  private readonly running = new Set<ChildProcess>();

  /** They stay in this process group, so whatever ends the terminal ends them too. */
  start(words: string[], stderr: "pipe" | "inherit"): ChildProcess {
    if (this.stopping) throw new Error("the demo is stopping");
    const child = spawn(process.execPath, [MAIN, ...words], { stdio: ["ignore", "inherit", stderr] });
    this.running.add(child);
    return child.on("exit", () => this.running.delete(child));
  }

  async stop(): Promise<void> {
    this.stopping = true;
    const ended = [...this.running].map((child) => once(child, "exit"));
    this.signal("SIGTERM");
    await Promise.all(ended);
  }

  signal(signal: NodeJS.Signals): void {
    for (const child of this.running) child.kill(signal);
  }
}
