/** Whether a daemon would start with the config. */
import { describeMistake } from "../../config/config-error.ts";
import type { Inspection } from "../../config/load.ts";
import { listing, type Remark } from "./finding.ts";

export function checkConfig({ mistakes, judged }: Inspection): Remark[] {
  const blockers = [...new Set(mistakes.map(describeMistake))].map((text): Remark => ({ level: "blocker", text }));
  if (blockers.length + judged.length === 0) {
    return [{ level: "warning", text: "The folder sets nothing, so Salt's defaults were checked." }];
  }
  const ignored = judged
    .filter(({ verdict }) => verdict === "ignored")
    .map(({ setting, why }) => ({ name: setting, note: why }));
  const unknown = judged
    .filter(({ verdict }) => verdict === "unknown")
    .map(({ setting, file, line }) => ({ name: setting, note: `${file}:${line}` }));
  return [
    ...(blockers.length > 0
      ? blockers
      : [{ level: "ok", text: "It has no mistake, and nothing in it is refused." } as const]),
    ...listing("warning", "Brine would start, but would not do what these settings ask.", ignored),
    ...listing("warning", "Neither Salt nor Brine knows these settings.", unknown),
  ];
}
