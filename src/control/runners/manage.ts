import { version } from "../../../package.json";
import * as is from "../../config/values.ts";
import { pack, packMap, spliceMap } from "../../wire/msgpack.ts";
import { allMinions } from "../tree/minions-call.ts";
import { names, TARGET, unsupported } from "./arguments.ts";
import { canvass, type Question } from "./canvass.ts";
import { PING, VERSION } from "./procedures.ts";
import { type RunnerClient, runner } from "./runner.ts";

/** A stock minion is up to date if it runs the newest release that Brine is tested with. */
const NEWEST_SALT = "3008.4";

const seconds = is.number("a number of seconds, up to a day", (value) => value >= 0 && value <= 86_400).optional();
const PINGED = { ...TARGET, timeout: seconds, gather_job_timeout: seconds };

async function ping(client: RunnerClient, question: Question): Promise<{ up: string[]; down: string[] }> {
  const { returns, absent } = await canvass(client, PING, question);
  return { up: [...returns.keys()].sort(), down: absent.sort() };
}

const status = runner({
  name: "manage.status",
  description: "The minions that answer a ping, and those that do not",
  parameters: { output: is.flag.optional(), ...PINGED },
  run: async (client, question) => ({ value: pack(await ping(client, question)) }),
});

const up = runner({
  name: "manage.up",
  description: "The minions that answer a ping",
  parameters: PINGED,
  run: async (client, question) => ({ value: pack((await ping(client, question)).up) }),
});

const down = runner({
  name: "manage.down",
  description: "The minions that do not answer a ping",
  parameters: { removekeys: unsupported("brine key -d deletes keys"), ...PINGED },
  run: async (client, question) => ({ value: pack((await ping(client, question)).down) }),
});

const present = runner({
  name: "manage.present",
  description: "The minions that are connected, without a ping",
  parameters: { subset: names, show_ip: unsupported("relays do not report addresses") },
  async run(client, { subset }) {
    const wanted = subset && new Set(subset);
    const minions = (await allMinions(client)).filter(({ id }) => wanted?.has(id) ?? true);
    const unknown = minions.filter(({ state }) => state === "unknown").length;
    if (unknown > 0) client.warn(`there is no telling whether ${unknown} more are connected; brine tree says why`);
    return { value: pack([...new Set(minions.filter(({ state }) => state === "up").map(({ id }) => id))]) };
  },
});

const LABELS = ["Minion requires update", "Up to date", "Minion newer than master"] as const;
const OFFLINE = "Minion offline";

/** Salt's releases are years or numbers from 3000, and Brine's are far below either. */
export function labelOf(release: string): string {
  const numbers = (text: string): number[] => /\d+(\.\d+)*/.exec(text)?.[0].split(".").map(Number) ?? [];
  const theirs = numbers(release);
  const ours = numbers((theirs[0] ?? 0) > 2000 ? NEWEST_SALT : version);
  const difference = ours.map((part, index) => (theirs[index] ?? 0) - part).find(Boolean) ?? 0;
  return LABELS[Math.sign(difference) + 1] ?? OFFLINE;
}

const versions = runner({
  name: "manage.versions",
  description: "The minions by whether they are up to date",
  parameters: {},
  async run(client) {
    const { returns, absent } = await canvass(client, VERSION);
    const rows = [...returns.keys(), ...absent].sort().map((id) => {
      const result = returns.get(id);
      if (!result) return { id, label: OFFLINE, release: false };
      // A minion that answers, and cannot name its release, is a Brine from before `test.version`.
      const release = !result.number("retcode") && (result.text("return") ?? false);
      return { id, label: release ? labelOf(release) : LABELS[0], release };
    });
    const groups = Array.from(
      Map.groupBy(rows, ({ label }) => label),
      ([label, group]) => [label, spliceMap(group.map(({ id, release }) => [id, pack(release)]))],
    );
    return { value: packMap({ Master: `brine-${version}` }, Object.fromEntries(groups)) };
  },
});

export const MANAGE_RUNNERS = [status, up, down, present, versions];
