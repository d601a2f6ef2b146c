/** Two ends of a link, whose bytes move only when the test says so. */

import { packSparse } from "../../src/fleet/tree/entry.ts";
import type { Lender } from "../../src/link/brine/credit.ts";
import { newCiphers } from "../../src/link/brine/frame-cipher.ts";
import { Framer } from "../../src/link/brine/framer.ts";
import { greeting } from "../../src/link/brine/greeting.ts";
import { Link, type LinkSetup } from "../../src/link/brine/link.ts";
import type { LinkLane, Offer } from "../../src/link/brine/messages.ts";
import { SavedLink } from "../../src/link/brine/saved.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";

export const BEAT_MS = 500;
export const MEMORY = 64e6;
/** The largest that the memory allows. */
export const LARGE = MEMORY / 8;
const SESSION = new Cipher(Buffer.alloc(KEY_BYTES).toString("base64"));

type Host = ReturnType<typeof rig>;

function end(host: Host, setup: LinkSetup) {
  const { pipe, connection } = host.accept();
  host.context.links.adopt(connection);
  const messages: [lane: string, bytes: number][] = [];
  const bodies: Buffer[] = [];
  const acknowledged: unknown[] = [];
  const link = new Link(host.context, connection, setup, {
    message(lane, message) {
      messages.push([lane, message.length]);
      bodies.push(message);
    },
    acknowledged: (...ack) => acknowledged.push(ack),
    closed() {},
    save: (state) => ({ kind: "link", state }),
  });
  const send = (lane: LinkLane, message: number | Buffer | Buffer[]) =>
    link.sendFrom(lane, async () => ({
      message: typeof message === "number" ? Buffer.alloc(message) : message,
      sent() {},
    }));
  const written = () => Buffer.concat(pipe.writes.splice(0));
  return { ...host, setup, link, pipe, connection, messages, bodies, acknowledged, send, written };
}
export type End = ReturnType<typeof end>;

interface Options {
  lower?: Host;
  upper?: Host;
  offer?: Partial<Offer>;
  lender?: Lender;
}

export function linked({ lower = rig(MEMORY), upper = rig(MEMORY), lender, ...options }: Options = {}) {
  const offer = { ...greeting(lower.context, "0".repeat(32), BEAT_MS / 1000), relay: true, ...options.offer };
  const welcome = { ...greeting(upper.context, "1".repeat(32), BEAT_MS / 1000), last_publish: 0 };
  const setup = (sends: "up" | "down") => ({
    offer,
    welcome,
    sends,
    ciphers: newCiphers(SESSION, offer, welcome, sends),
  });
  const ends = { below: end(lower, setup("up")), above: end(upper, { ...setup("down"), ...(lender && { lender }) }) };

  /** Carries what is waiting up, and the answer down. Gives how many bytes that was. */
  async function carryOnce(): Promise<number> {
    let carried = 0;
    for (const [from, to] of [
      [ends.below, ends.above],
      [ends.above, ends.below],
    ] as const) {
      await settled();
      from.clock.turns();
      const bytes = from.written();
      if (bytes.length > 0) to.connection.data(bytes);
      carried += bytes.length;
    }
    return carried;
  }

  /** Until neither end has more to say. */
  async function carry(): Promise<number> {
    const bytes = await carryOnce();
    return bytes > 0 ? bytes + (await carry()) : 0;
  }

  /** Hands one end to a new program, with the bytes that its connection holds. */
  function restart(which: keyof typeof ends): End {
    const old = ends[which];
    const saved = SavedLink.parse(unpack(packSparse(old.link.save()?.state)));
    const next = end(rig(MEMORY), { ...saved, sends: old.setup.sends });
    next.pipe.writes.push(...old.pipe.writes);
    for (const { bytes } of old.connection.surrender()) next.connection.send(bytes);
    next.connection.inbox.push(old.connection.inbox.bytes);
    next.link.wake();
    ends[which] = next;
    return next;
  }

  /** For frames that no Brine would send. The lower link must then stay silent. */
  const rawBelow = (): Framer => new Framer(ends.below.connection, setup("up").ciphers);
  return { ...ends, carry, carryOnce, restart, rawBelow };
}
