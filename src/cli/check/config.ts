/** Whether a daemon would start with the config, and what in it deserves a second look. */
import { describeMistake } from "../../config/config-error.ts";
import type { Inspection } from "../../config/load.ts";
import type { Judged } from "../../config/verdicts/judge.ts";
import { type Item, listing, type Remark } from "./finding.ts";

const API_SERVERS = ["rest_cherrypy", "rest_tornado", "rest_wsgi"];

export function checkConfig({ mistakes, judged }: Inspection): Remark[] {
  const those = (chosen: (each: Judged) => boolean): Item[] =>
    judged
      .filter((each) => !each.idle && chosen(each))
      .map(({ setting, file, line }) => ({ name: setting, note: `${file}:${line}` }));
  const blockers = [...new Set(mistakes.map(describeMistake))].map((text): Remark => ({ level: "blocker", text }));
  if (blockers.length + judged.length === 0) {
    return [{ level: "warning", text: "The folder sets nothing, so Salt's defaults were checked." }];
  }
  return [
    ...(blockers.length > 0 ? blockers : [{ level: "ok", text: "Brine would start with it." } as const]),
    ...listing(
      "warning",
      "Neither Salt nor Brine knows these settings.",
      those(({ verdict }) => verdict === "unknown"),
    ),
    ...listing(
      "warning",
      "Brine has no HTTP API, and does not answer the runner and wheel clients of salt-api.",
      those(({ setting }) => API_SERVERS.includes(setting)),
    ),
  ];
}
