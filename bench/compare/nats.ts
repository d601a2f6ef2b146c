/** A yardstick: a broker that carries the same requests and replies, but neither encrypts nor stores them. */
import { join } from "node:path";
import { clock } from "../../src/io/clock.ts";
import { within } from "../../src/io/timing.ts";
import { Daemon } from "../../test/support/daemon.ts";
import { freePort, isListening, LOOPBACK } from "../../test/support/ports.ts";
import { scratchFolder } from "../../test/support/scratch.ts";
import { until } from "../../test/support/until.ts";
import type { Spread } from "../figures.ts";
import { progress } from "../scenario.ts";
import { filler } from "../swarm/functions.ts";
import { NatsClient } from "./nats-client.ts";
import { type Effort, repeat, sampleCpu, spreadBy } from "./sampling.ts";

const ROUND_MS_MAX = 60_000;

export interface Traffic {
  connections: number;
  requestBytes: number;
  replyBytes: number;
}

/** Debian puts it in /usr/sbin, which is not on every user's path. */
export const findNats = (): string | null => Bun.which("nats-server", { PATH: `${process.env.PATH}:/usr/sbin` });

/** CPU per reply, or undefined if `nats-server` is not installed. */
export async function measureNats(traffic: Traffic, effort: Effort): Promise<Spread | undefined> {
  const program = findNats();
  if (!program) {
    progress("nats-server is not installed, so its row is left out; on Debian, run: apt install nats-server");
    return undefined;
  }
  await using stack = new AsyncDisposableStack();
  const port = freePort();
  const argv = [program, "--addr", LOOPBACK, "--port", String(port)];
  const server = stack.adopt(new Daemon("nats-server", argv, join(scratchFolder(), "nats.log")), async (daemon) => {
    await daemon.stop();
  });
  await until("nats-server to listen", () => isListening(port));

  const [request, reply] = [filler(traffic.requestBytes), filler(traffic.replyBytes)];
  for (let index = 0; index < traffic.connections; index++) {
    stack.use(await NatsClient.subscribe(port, "jobs", (client, replyTo) => client.publish(replyTo, reply)));
  }
  let noteReply = (): void => {};
  const caller = stack.use(await NatsClient.subscribe(port, "replies", () => noteReply()));
  const runJob = (): Promise<number> => {
    let replies = 0;
    const answered = Promise.withResolvers<number>();
    noteReply = () => void (++replies === traffic.connections && answered.resolve(replies));
    caller.publish("jobs", request, "replies");
    return within(clock, ROUND_MS_MAX, "the replies through nats-server", answered.promise);
  };
  const samples = await repeat("nats-server", effort, () => sampleCpu([{ daemons: [server] }], effort, runJob));
  return spreadBy(samples, ({ together }) => together);
}
