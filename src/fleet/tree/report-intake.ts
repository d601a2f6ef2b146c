import type { Context } from "../../flow/context.ts";
import { nextTurn } from "../../io/timing.ts";
import { parse } from "../../link/brine/messages.ts";
import type { BrinePeer } from "../../link/down/brine-peers.ts";
import type { Branch } from "./branch.ts";
import { Report } from "./entry.ts";

const BYTES_PER_TURN = 32 * 1024;

/** Applies a relay's reports, about a page each turn. The link counts those that wait. Gives what to call when it has ended. */
export function takeReports({ io, life }: Context, peer: Pick<BrinePeer, "link">, branch: Branch): () => void {
  const { link } = peer;
  const waiting: Buffer[] = [];
  let bytesThisTurn = 0;
  const listenedTo = (): boolean => branch.peers.at(-1) === peer;

  function take(message: Buffer): void {
    if (listenedTo()) {
      const report = parse(Report, message, "a relay's report");
      branch.apply(report);
      branch.lags(report.more || waiting.length > 0);
    }
    link.acknowledge("map", 1, []);
  }

  const pump = life.passingPump("reading a relay's report", async () => {
    // What is not acknowledged goes to the next program.
    const message = life.restarting ? undefined : waiting.shift();
    if (!message) return false;
    try {
      take(message);
    } catch (error) {
      link.connection.fail(error);
    }
    bytesThisTurn += message.length;
    if (bytesThisTurn < BYTES_PER_TURN) return true;
    bytesThisTurn = 0;
    await nextTurn(io.clock);
    return true;
  });
  link.use("map", {
    message(message) {
      waiting.push(message);
      pump.wake();
      if (waiting.length > 0 && listenedTo()) branch.lags(true);
    },
    peerRestarted: () => listenedTo() && branch.runsRelease(link.peerRelease),
  });
  return () => pump.stop();
}
