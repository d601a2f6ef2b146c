import type { StoredReturn } from "../../../src/store/store.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { type Evidence, type Job, returnName } from "../evidence.ts";

/** Undefined for a job that is not the workload's, such as a caller's `find_job`. */
export function commandOf(body: Fields): string | undefined {
  return body.text("fun") === "cmd.run" ? (body.value("fun_args") as string[])[0] : undefined;
}

/** A return must hold what its command printed. Gives its name, if it is the workload's. */
export function checkBody(evidence: Evidence, { minion, body }: StoredReturn, holder: string, job?: Job) {
  const fields = new Fields(body, "a return");
  const command = job?.command ?? commandOf(fields);
  if (command === undefined) return undefined;
  const name = returnName(command, minion);
  const ended = evidence.executions.get(name)?.ended;
  const text = fields.text("return");
  const whole = ended?.cut ? text?.startsWith(`${ended.output}\n[output cut`) : ended && text === ended.output;
  if (!whole || commandOf(fields) !== command) {
    evidence.breach("kept", `${holder} has ${name}, but not as it was printed`);
  }
  return name;
}
