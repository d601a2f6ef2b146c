/** State runs, by minion. An orchestration holds further runs in its changes. */

import { pformat } from "../../../python/pprint.ts";
import { isTruthy, str } from "../../../python/repr.ts";
import { splitLines } from "../../../python/spelling.ts";
import type { Value } from "../../../python/value.ts";
import type { Color } from "../colors.ts";
import { renderNested } from "../nested.ts";
import { printable, printableLines, printableResult } from "../printable.ts";
import type { Outputter, Style } from "../style.ts";
import { COMPRESSED_CHANGES, compress } from "./compress.ts";
import { detailChooser, isLeftOut } from "./detail.ts";
import { fullLines, MARGIN } from "./full.ts";
import { asMap, asText, State, type ValueMap } from "./state.ts";
import { summaryLines } from "./summary.ts";
import { terseLine } from "./terse.ts";

const ORCHESTRATIONS: Value[] = ["state.orch", "state.orchestrate", "state.sls"];
const UNORDERED =
  "The State execution failed to record the order in which all states were executed. The state return missing data is:";

interface Shown {
  text: string;
  changes: number;
}

interface Body {
  color: Color;
  lines: string[];
  changes: number;
}

const fieldOf = (value: Value | undefined, key: string): Value | undefined =>
  value instanceof Map ? value.get(key) : undefined;

const indented = (lines: string[], margin: string): string => lines.map((line) => `\n${margin}${line}`).join("");

export const renderHighstate: Outputter = (value, style) => renderRuns(value, { ...style, failed: false }, 1);

function renderRuns(value: Value, style: Style, depth: number): string {
  // What a runner returned may come inside its job's record.
  const [only, ...others] = value instanceof Map ? value.values() : [];
  const isRecord = others.length === 0 && only instanceof Map && only.has("jid") && only.has("fun");
  const runs = (isRecord ? fieldOf(only.get("return"), "data") : undefined) ?? value;
  if (runs === null || typeof runs === "string") return printableLines(str(runs));

  const hosts = [...asMap(runs)].map(([host, run]) => [asText(host), run] as const);
  const orchestrated = hosts.filter(([host]) => host.endsWith("_master")).length === 1;
  const shown = hosts.filter(([host]) => !(orchestrated && host === "retcode"));
  return shown.map(([host, run]) => renderHost(host, run, style, depth).text).join("\n");
}

function renderHost(host: string, run: Value, style: Style, depth: number): Shown {
  const { color, lines, changes } = run instanceof Map ? statesOf(host, run, style, depth) : otherResult(run, style);
  const heading = style.paint(color, `${printable(host.replaceAll("\x1b", "?"))}:`);
  return { text: [heading, ...lines].join("\n"), changes };
}

/** A list holds the errors that stopped a run. Text and numbers are from a function that an orchestration called. */
function otherResult(result: Value, { paint, strip_colors }: Style): Body {
  if (Array.isArray(result)) {
    const errors = result.map((error) => `----------\n    ${printableResult(str(error), strip_colors)}`);
    const lines = [
      `    ${paint("boldRed", "Data failed to compile:")}`,
      ...errors.map((text) => paint("boldRed", text)),
    ];
    return { color: "boldRed", lines, changes: 0 };
  }
  if (typeof result === "object" || typeof result === "number") return { color: "green", lines: [], changes: 0 };
  const lines = splitLines(str(result)).map((line) => paint("green", `    ${printable(line)}`));
  return { color: "cyan", lines, changes: 1 };
}

function statesOf(host: string, run: ValueMap, style: Style, depth: number): Body {
  const returns = [...run].filter((entry): entry is [Value, ValueMap] => entry[1] instanceof Map);
  const unordered = returns.filter(([key, state]) => key !== "changes" && state.size > 0 && !state.has("__run_num__"));
  const lines = unordered.reverse().flatMap(([, state]) => [UNORDERED, printableLines(pformat(state))]);
  const read = returns.filter(([, state]) => state.has("result")).map(([key, state]) => new State(key, state));
  const states = (style.state_compress_ids ? compress(read) : read).sort(
    (one, other) => one.runNumber - other.runNumber,
  );

  const detailOf = detailChooser(style);
  let [color, changes, warned]: [Color, number, number] = ["green", 0, 0];
  for (const state of states) {
    const shown = changesOf(state, style, depth);
    const changed = shown.changes > 0;
    changes += shown.changes;
    if (isLeftOut(state, changed, style)) continue;
    const alarm = state.result === false ? "red" : state.result === null ? "boldYellow" : undefined;
    const stateColor = alarm ?? (changed ? "cyan" : "green");
    color = alarm ?? color;

    const name = state.parts[style.state_output.endsWith("_id") ? 1 : 2] ?? "";
    const detail = detailOf(state, changed);
    if (detail === "terse") lines.push(terseLine(state, name, stateColor, style));
    if (detail !== "full") continue;
    lines.push(...fullLines(state, name, stateColor, shown.text, style));
    if (state.fields.has("warnings")) warned++;
  }
  return { color, lines: [...lines, ...summaryLines(host, states, changes, warned, style)], changes };
}

function changesOf(state: State, style: Style, depth: number): Shown {
  const changes = state.need("changes");
  if (ORCHESTRATIONS.includes(state.fields.get("name") ?? null)) {
    const unwrapped = ["return", "data"].reduce((outer, key) => fieldOf(outer, key) ?? outer, changes);
    const margin = MARGIN.repeat(depth);
    return { text: margin + indented(renderRuns(unwrapped, style, depth + 1).split("\n"), margin), changes: 1 };
  }
  if (!isTruthy(changes)) return { text: "", changes: 0 };
  if (!(changes instanceof Map)) return { text: `Invalid Changes data: ${printableLines(str(changes))}`, changes: 1 };

  const runs = changes.get("ret") ?? null;
  if (runs === null || changes.get("out") !== "highstate") {
    const byName = state.count > 1 ? changes.get(COMPRESSED_CHANGES) : undefined;
    return {
      text: `\n${renderNested(changes, style, MARGIN.length)}`,
      changes: byName instanceof Map ? byName.size : 1,
    };
  }
  const hosts = [...asMap(runs)].map(([host, run]) => renderHost(str(host), run, style, 1));
  const text = hosts.map((host) => indented(splitLines(host.text), MARGIN)).join("");
  return { text, changes: Number(hosts.some((host) => host.changes > 0)) };
}
