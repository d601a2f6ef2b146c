/** Puts a link to a Brine master to work, whether it is new or was kept through a restart in place. */
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import type { OwnGreeting } from "../brine/greeting.ts";
import type { Link } from "../brine/link.ts";
import { BrineUpstream, type Handshake, jobsCursor } from "./brine-upstream.ts";
import type { GrainsSender } from "./grains-sender.ts";
import type { JobReceiver, Upstream } from "./job-receiver.ts";
import type { Outbox } from "./outbox.ts";

/** A part of a relay that deals with a Brine master on the tree lanes. */
export interface TreePart {
  /** Gives what to call when the link has ended. */
  joinedMaster(link: Link): () => void;
}

export interface BrineParts {
  outbox: Outbox;
  grains: GrainsSender | undefined;
  receive: JobReceiver;
  tree: { subtree: TreePart; questions: TreePart } | undefined;
  /** The live links of all uplinks, by the number of their outbox. */
  bound: Map<number, Upstream>;
}

export async function joinBrineMaster(context: Context, handshake: Handshake, parts: BrineParts): Promise<Upstream> {
  const { outbox, grains, receive, bound } = parts;
  const { connection, offer, welcome } = handshake;
  // The master's heartbeats may begin, and are no longer Salt's framing.
  connection.pause();
  const number = await outbox.bind(welcome.store);
  // A store that has never met this master cannot know which earlier jobs have run here, so it takes none.
  const known = await outbox.store.cursor(jobsCursor(welcome));
  if (known === undefined) await outbox.store.advance(jobsCursor(welcome), welcome.last_publish);
  // The master closes a link that is silent for four heartbeats.
  await grains?.sendTo(welcome.store, 2 * Math.min(offer.heartbeat_ms, welcome.heartbeat_ms));

  const twin = bound.get(number);
  if (twin) {
    connection.close("another name leads to the same master");
    return { kind: "standby", ended: twin.ended, idle: true };
  }
  if (!connection.open) throw new Error(connection.closeReason);
  const upstream = BrineUpstream.start(context, outbox, handshake, known ?? welcome.last_publish, receive);
  serve(upstream, number, parts);
  connection.resume();
  return upstream;
}

/** Goes on with the link of the last program, if it has left one. */
export async function resumeBrineMaster(
  context: Context,
  ours: OwnGreeting,
  parts: BrineParts,
): Promise<Upstream | undefined> {
  const upstream = BrineUpstream.revive(context, parts.outbox, ours, parts.receive);
  if (!upstream) return undefined;
  await parts.outbox.bind(upstream.masterStore).then(
    (number) => serve(upstream, number, parts),
    (error) => upstream.link.connection.close(messageOf(error)),
  );
  context.handover.whenClaimed(() => upstream.link.wake());
  void parts.grains?.sendTo(upstream.masterStore);
  return upstream;
}

/** `number` is that of the outbox. */
function serve(upstream: BrineUpstream, number: number, { bound, tree }: BrineParts): void {
  bound.set(number, upstream);
  void upstream.ended.then(() => bound.delete(number));
  for (const part of tree && upstream.link.hasTreeLanes ? [tree.questions, tree.subtree] : []) {
    void upstream.ended.then(part.joinedMaster(upstream.link));
  }
}
