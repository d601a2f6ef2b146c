/** Runs every check on a config folder and its host. */
import { resolve } from "node:path";
import { type Inspection, inspectConfig } from "../../config/load.ts";
import { listKeys } from "../../fleet/key-folders.ts";
import { files } from "../../io/files.ts";
import { messageOf } from "../../observe/message.ts";
import { byCodePoint } from "../../python/spelling.ts";
import { checkCapacity } from "./capacity.ts";
import { checkConfig } from "./config.ts";
import { checkEvents } from "./events.ts";
import type { Check, Finding, Remark } from "./finding.ts";
import { checkMinions } from "./minions.ts";
import { checkOwnKeys } from "./own-keys.ts";
import { checkPermissions } from "./permissions.ts";
import { checkPorts } from "./ports.ts";
import { checkRelays } from "./relays.ts";
import type { Report } from "./report.ts";
import { checkSalt } from "./salt.ts";
import { checkServices } from "./services.ts";

const CHECKS: Record<string, Check> = {
  Salt: checkSalt,
  Ports: checkPorts,
  Capacity: checkCapacity,
  Keys: checkOwnKeys,
  Permissions: checkPermissions,
  Relays: checkRelays,
  Minions: checkMinions,
  Events: checkEvents,
  Services: checkServices,
};

/** A check that could not be made never passes. */
async function under(topic: string, check: () => ReturnType<Check>): Promise<Finding[]> {
  const failed = (error: unknown): Remark[] => [
    { level: "blocker", text: `Could not be checked: ${messageOf(error)}` },
  ];
  const remarks = await Promise.try(check).catch(failed);
  return remarks.map(({ level, text, items = [] }) => ({ level, topic, text, items }));
}

async function checkHost(config: Inspection, checks: Record<string, Check>): Promise<Finding[]> {
  // With defaults in place of a whole file, the checks would look at the wrong folders and ports.
  if (config.mistakes.some(({ file }) => !config.judged.some((each) => each.file === file))) {
    return under("Host", () => [
      { level: "warning", text: "Not checked, until every file of the config can be read." },
    ]);
  }
  let accepted: string[];
  try {
    accepted = (await listKeys(files, config.master.pki_dir, "accepted")).sort(byCodePoint);
  } catch (error) {
    return under("Host", () => Promise.reject(error));
  }
  const site = { ...config, accepted };
  return (await Array.fromAsync(Object.entries(checks), ([topic, check]) => under(topic, () => check(site)))).flat();
}

export async function survey(dir: string, more: Record<string, Check> = {}): Promise<Report> {
  const config = inspectConfig(dir);
  const findings = [
    ...(await under("Config", () => checkConfig(config))),
    ...(await checkHost(config, { ...CHECKS, ...more })),
  ];
  return {
    folder: resolve(dir),
    role: config.uplink ? "syndic" : "master",
    ready: findings.every(({ level }) => level !== "blocker"),
    findings,
    settings: config.judged
      .toSorted((one, other) => one.file.localeCompare(other.file) || one.line - other.line)
      .map(({ setting, verdict, why, file, line }) => ({ setting, verdict, why, file, line })),
  };
}
