/** A runner that the master runs: any of the site's Salt, or one that is not waited for. */
import { constants } from "node:os";
import { CANCEL_RUN, type Ended, FOLLOW_RUN } from "../../control/runners/inside/procedures.ts";
import type { ControlClient } from "../../control/socket/client.ts";
import { Fields, kindOf } from "../../wire/fields.ts";
import { packMap } from "../../wire/msgpack.ts";
import type { Printer } from "../output/printer.ts";

/** An orchestration fires `args` for each step, and Salt does not print that either. */
const UNSHOWN = ["new", "args"];
const INTERRUPTS = ["SIGINT", "SIGTERM"] as const;

/** Gives its end if it came first, as it does for a function that Salt lacks. */
export async function untilBegun(control: ControlClient, jid: string): Promise<Ended | undefined> {
  for (;;) {
    const { events, ended } = await control.call(FOLLOW_RUN, { jid });
    if (ended || events.length > 0) return ended ?? undefined;
  }
}

/** As with `salt-run`, an interrupt ends the runner. A connection has one request at a time, so that needs another. */
export async function untilEnded(connect: () => ControlClient, jid: string, print: Printer): Promise<Ended> {
  for (const signal of INTERRUPTS) {
    const exit = () => process.exit(128 + constants.signals[signal]);
    process.once(signal, () => void connect().call(CANCEL_RUN, { jid }).then(exit, exit));
  }
  const control = connect();
  for (;;) {
    const { events, ended } = await control.call(FOLLOW_RUN, { jid });
    for (const { suffix, data } of events) {
      const event = new Fields(data, "an event's data");
      if (!UNSHOWN.includes(suffix))
        print(packMap({ suffix }, { event: event.packed }), { out: event.text("outputter") });
    }
    if (ended) return ended;
  }
}

/** A result may name its own outputter, and then has what is to be shown under `data`. */
export function printResult({ value, printed }: Ended, print: Printer): void {
  if (printed) print.text(printed.replace(/\n$/, ""));
  const result = kindOf(value) === "map" ? new Fields(value, "a result") : undefined;
  const [data, out] = [result?.raw("data"), result?.text("outputter")];
  const isBare = result && [...result].length === 2;
  const isStateRun = (print.chosen ?? out) === "highstate";
  print(data && out && (isBare || isStateRun) ? data : value, { out });
}
