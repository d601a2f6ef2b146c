import { spend } from "../../../src/content/jinja/limits.ts";
import { taskServer } from "../../../src/content/render/server.ts";
import type { Templates } from "../../../src/content/render/templates.ts";
import { serveThread } from "../../../src/io/thread.ts";

const thread = crypto.randomUUID();

const ACTS = {
  answer() {},
  hang() {
    for (;;);
  },
  toil() {
    for (;;) spend(0.01);
  },
  exit: () => process.exit(1),
  throw() {
    throw new Error("a bug");
  },
};

const TASKS = {
  act: (setup: string) => (args: { act: keyof typeof ACTS; load?: Uint8Array }) => {
    ACTS[args.act]();
    return { setup, thread, carried: args.load?.buffer.byteLength };
  },
  file: (_setup: null, templates: Templates) => (path: string) =>
    templates.render({ path, saltenv: "base", sls: "" }, { pillar: new Map(), opts: new Map() }),
};

export type TestTasks = typeof TASKS;

serveThread(taskServer(TASKS));
