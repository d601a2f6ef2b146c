/** Runs a `StockSender` over one request connection, and judges the master's replies for it. */
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { messageOf } from "../../observe/message.ts";
import { Cipher } from "../../wire/cipher.ts";
import { Fields, textOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Errand } from "./errand.ts";
import type { Kept } from "./kept-connections.ts";
import { type MasterSession, openAnswer, Unreadable } from "./master-session.ts";
import type { Outbox } from "./outbox.ts";
import type { RequestClient } from "./request-client.ts";
import type { Spokesman } from "./spokesman.ts";
import { StockSender } from "./stock-sender.ts";

/** A resent return is fired on the master's bus again, so a slow reply is waited for. Heartbeats find a dead link. */
export const REPLY_MS_MAX = 120_000;
const NO_EVENTS = new Fields(pack({ cmd: "_minion_event", events: [] }), "a request");

export interface SendingParts {
  session: MasterSession;
  outbox: Outbox;
  relay: boolean;
}

/** A handler that has thrown answers with text. */
const isConsent = (reply: Buffer): boolean => textOf(reply) === undefined;

/** Nothing is sent until the master has answered what the last program `asked`. */
export function sendOutbox(
  context: Context,
  client: RequestClient,
  { session, outbox, relay }: SendingParts,
  asked: Kept["asked"],
  spokesman?: Spokesman,
): Pump {
  async function isTaken(load: Fields, errand?: Errand): Promise<boolean> {
    try {
      return isConsent((await session.ask(client, load, REPLY_MS_MAX, errand)).reply);
    } catch (error) {
      // If the master can read another request, then the fault is in this one.
      if (error instanceof Unreadable && load !== NO_EVENTS) return isTaken(NO_EVENTS).then(() => false);
      client.connection.close(messageOf(error));
      throw new Error(messageOf(error));
    }
  }
  const relayId = relay ? session.identity.settings.id : undefined;
  const sender = new StockSender(outbox, relayId, context.budget.messageBytesMax, isTaken, spokesman);

  const concluding = asked.map(async ({ route, ticket }) => {
    const answer = await client.replyTo({ route, ticket }, REPLY_MS_MAX);
    // What the master could not open, it has not acted on. That is sent again.
    const reply = ticket && openAnswer(answer, new Cipher(ticket.key), ticket.nonce);
    if (reply) sender.conclude(ticket.errand, isConsent(reply));
  });
  const concluded = Promise.all(concluding).catch((error) => client.connection.close(messageOf(error)));
  return context.life.passingPump("sending to a master", async () => {
    await concluded;
    return client.connection.open && !context.life.restarting && sender.sendNext();
  });
}
