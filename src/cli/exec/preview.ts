import { SURVEY } from "../../control/jobs/procedures.ts";
import { pack } from "../../wire/msgpack.ts";
import { counted, EXIT, nameSome } from "./report.ts";
import type { Run } from "./run.ts";
import { tellUnknownIds } from "./strangers.ts";

/** As in Salt, those for which there is no data are listed too. */
export async function previewTarget(run: Run): Promise<number> {
  const { caller, load, terminal, print } = run;
  const { minions, untold, absent, denied, unsurveyed } = await caller.client.call(SURVEY, { load });
  const listed = [...minions, ...untold].sort();
  if (listed.length > 0) print(pack(listed));

  const remark = (ids: string[], noun: string, text: string): void => {
    if (ids.length > 0) terminal.note(`${text} (${counted(ids.length, noun)}): ${nameSome(ids)}`);
  };
  remark(untold, "minion", "listed, though there is no data to tell whether they match");
  remark(absent, "minion", "listed, though the job would not reach them now");
  remark(denied, "minion", "left out, since you may not run the job there");
  remark(unsurveyed, "relay", "could not be surveyed, so more minions may match behind them");
  tellUnknownIds(run, [...listed, ...denied]);
  if (listed.length > 0) return EXIT.success;
  terminal.error("No minions matched the target.");
  return EXIT.unmatched;
}
