/** Returns in the shapes that stock minions and syndics send them. */
import type { NewReturn } from "../store/store.ts";
import { entriesOf, Fields, itemsOf, kindOf, textOf } from "../wire/fields.ts";
import { pack, packMap } from "../wire/msgpack.ts";
import { checkId, checkJid } from "../wire/names.ts";
import { joinInSlices, type Sliced } from "../wire/parts.ts";
import { PeerError } from "../wire/peer-error.ts";
import { digestOf } from "./job.ts";

/** What belongs to the request, and not to the return in it. */
const REQUEST_FIELDS = ["cmd", "id", "jid", "tok", "nonce", "sig"];
/** What differs between two tries of one request. */
const ATTEMPT_FIELDS = ["nonce", "ts", "sig"];
/** A stock syndic says these once for all of a job's returns. */
const ENTRY_FIELDS = ["fun", "fun_args", "out", "master_id"];

const MINION_REQUEST_FIELDS = [...REQUEST_FIELDS, "resource_id"];

export const withoutRequest = (load: Fields): Buffer => load.rewrite(MINION_REQUEST_FIELDS);
export const withoutRequestInSlices = (load: Fields): Sliced<Buffer> =>
  joinInSlices(load.partsWithout(MINION_REQUEST_FIELDS));

/** Scheduled jobs and `salt-call` have no jid, and leave it to the master to make one. */
export function minionReturn(
  load: Fields,
  sender: string,
  newJid: () => string,
  body = withoutRequest(load),
): NewReturn {
  const jid = checkJid(load.needText("jid"));
  const resource = load.text("resource_id");
  // Nothing tells who owns a resource, so it is filed under its sender.
  const minion = resource && resource !== sender ? checkId(`${sender}:${resource}`) : sender;
  if (jid !== "req" && jid !== "nocache") return { jid, minion, body };
  const call = { fun: load.raw("fun") ?? pack(""), arg: load.raw("fun_args") ?? pack([]) };
  const record = packMap({ tgt: sender, tgt_type: "glob" }, call);
  return { jid: newJid(), minion, body, load: record, identity: digestOf(load.rewrite(ATTEMPT_FIELDS)) };
}

/** A syndic gives up a whole batch that is refused, so one bad part is passed to `skip` and costs only itself. */
export function syndicReturns(
  load: Fields,
  skip: (cause: string) => void,
  checkMinion: (id: string) => void,
): NewReturn[] {
  const entries = load.kind("load") === "array" ? itemsOf(load.needRaw("load"), "a syndic's returns") : [load.packed];
  const returns: NewReturn[] = [];
  const attempt = (read: () => void): void => {
    try {
      read();
    } catch (error) {
      if (!(error instanceof PeerError)) throw error;
      skip(error.message);
    }
  };
  for (const packed of entries) {
    attempt(() => {
      const entry = new Fields(packed, "a syndic's entry");
      const jid = checkJid(entry.needText("jid"));
      const shared = Object.fromEntries([...entry].filter(([key]) => ENTRY_FIELDS.includes(key)));
      let record = entry.fields("load");
      for (const [id, value] of entriesOf(entry.needRaw("return"), "a syndic's returns")) {
        attempt(() => {
          const minion = checkId(textOf(id) ?? "");
          checkMinion(minion);
          const whole = new Fields(kindOf(value) === "map" ? value : packMap({}, { return: value }), "a return");
          const body = whole.rewrite(REQUEST_FIELDS, shared);
          returns.push({ jid, minion, body, ...(record?.has("tgt") && { load: record.rewrite(["jid", "Minions"]) }) });
          record = undefined;
        });
      }
    });
  }
  return returns;
}
