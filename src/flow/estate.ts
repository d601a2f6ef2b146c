/**
 * What a daemon leaves to the program that replaces it, which may be of a later or an earlier release. So unknown
 * fields are ignored, and the version changes only when an older reader would go wrong. It holds secrets.
 */
import { Packr } from "msgpackr";
import { z } from "zod";
import { checked } from "../wire/procedure.ts";

export const ESTATE_VERSION = 1;

const Bytes = z.custom<Buffer>(Buffer.isBuffer);

const KeptConnection = z.object({
  descriptor: z.number(),
  remote: z.string(),
  pool: z.enum(["connections", "links"]),
  kind: z.string(),
  state: z.unknown().optional(),
  unparsed: Bytes,
  /** Each names one of the estate's `chunks`. */
  unsent: z.array(z.object({ chunk: z.number(), shared: z.boolean() })),
});
export type KeptConnection = z.infer<typeof KeptConnection>;

export const KeptAddress = z.union([z.object({ host: z.string(), port: z.number() }), z.object({ path: z.string() })]);

const KeptListener = z.object({
  descriptor: z.number(),
  address: KeptAddress,
  /** Connections that it took during the restart, and from which nothing has been read. */
  waiting: z.array(z.number()),
});
export type KeptListener = z.infer<typeof KeptListener>;

const Estate = z.object({
  listeners: z.array(KeptListener),
  connections: z.array(KeptConnection),
  /** Kept apart, since a thousand slow subscribers are owed the same bytes. */
  chunks: z.array(Bytes),
  states: z.record(z.string(), z.unknown()),
  /** Other descriptors, by the name of the state that they belong to. */
  held: z.record(z.string(), z.array(z.number())),
});
export type Estate = z.infer<typeof Estate>;

/** Undefined fields are left out, by an option that msgpackr's types omit. Bytes are copied, or each would pin all. */
const PACKING = { useRecords: false, variableMapSize: true, skipValues: [undefined], copyBuffers: true };
const packr = (): Packr => new Packr(PACKING);

export function checkEstateVersion(version: number): void {
  if (version <= ESTATE_VERSION) return;
  throw new Error(`the running Brine hands over in format ${version}, and this one reads up to ${ESTATE_VERSION}`);
}

export const packEstate = (estate: Estate): Buffer => packr().pack({ version: ESTATE_VERSION, ...estate });

export function unpackEstate(packed: Buffer): Estate {
  const value: unknown = packr().unpack(packed);
  checkEstateVersion(checked(z.object({ version: z.number() }), value, "what was handed over").version);
  return checked(Estate, value, "what was handed over");
}

export const descriptorsIn = ({ listeners, connections, held }: Estate): number[] => [
  ...listeners.flatMap(({ descriptor, waiting }) => [descriptor, ...waiting]),
  ...connections.map(({ descriptor }) => descriptor),
  ...Object.values(held).flat(),
];
