/** What an operator should know of a master, beyond its figures. */
import type { Master, Uplink } from "../../control/tree/topology-call.ts";
import type { Cell } from "./table.ts";
import { age, counted, number } from "./words.ts";

const WAITING_SHOWN_MAX = 5;

export function notesOn(master: Master, now: number): Cell[] {
  const { link, health, health_error, out_of_scope, keys } = master;
  const faults = [
    link?.state === "down" && link.cause,
    health_error,
    master.map === "cut" && "more is behind it than the map holds",
    out_of_scope > 0 && `${counted(out_of_scope, "minion")} ignored: not allowed by brine.relays`,
    ...(health?.live ? health.uplinks.flatMap(uplinkFaults) : []),
  ];
  const remarks = [
    link?.state === "unknown" && link.cause,
    mapRemark(master),
    health && !health.live && `queue and lag are from ${age(health.as_of, now)} ago`,
    keys && keys.unlisted > 0 && `${number(keys.unlisted)} more keys that are not accepted are not counted`,
    health?.live && waitingRemark(health.waiting_relays),
  ];
  return [
    ...faults.flatMap((text): Cell[] => (text ? [[text, "red"]] : [])),
    ...remarks.flatMap((text): Cell[] => (text ? [[text, "cyan"]] : [])),
  ];
}

function uplinkFaults({ master, state, cause, queue }: Uplink): (string | false)[] {
  return [
    state === "connecting" && `not connected to ${master}${cause ? `: ${cause}` : ""}`,
    queue.set_aside > 0 && `${counted(queue.set_aside, "return")} set aside: refused by ${master}`,
  ];
}

function mapRemark({ map, last_known, minions }: Master): string | false {
  if (map === "updating") return "its reports are still arriving";
  if (map === "learned") return "does not report; only minions that it has spoken for are counted";
  return (
    last_known !== null &&
    minions.unknown > 0 &&
    `last known: ${number(last_known.up)} up, ${number(last_known.down)} down`
  );
}

function waitingRemark(ids: string[]): string | false {
  const more = ids.length > WAITING_SHOWN_MAX ? ", ..." : "";
  return ids.length > 0 && `waiting for approval as a relay: ${ids.slice(0, WAITING_SHOWN_MAX).join(", ")}${more}`;
}
