/** Which keys could speak for other minions. Salt lets any. */
import { files } from "../../io/files.ts";
import { GROUNDS, relayGrounds } from "../keys/grounds.ts";
import { counted } from "../tree/words.ts";
import { type Check, type Item, listing, type Remark } from "./finding.ts";

const APPROVE = "brine key --approve-relay ID";

export const checkRelays: Check = async ({ master, accepted }) => {
  const hasRun = (await files.stat(master.brine.store)) !== undefined;
  const relays: Item[] = [];
  const late: Item[] = [];
  for (const [name, ground] of await relayGrounds(master, accepted)) {
    if (ground === "marker" && hasRun) late.push({ name, note: "" });
    else relays.push({ name, note: ground === "marker" ? "marked by Salt as a syndic" : GROUNDS[ground] });
  }
  const remarks: Remark[] = [
    ...listing(
      "blocker",
      `Salt has marked these as syndics since Brine's first start here. Each needs ${APPROVE}.`,
      late,
    ),
    ...listing("ok", `${counted(relays.length, "key")} would be let speak for other minions.`, relays),
  ];
  if (master.auto_accept) {
    remarks.push({ level: "ok", text: "Under auto_accept, any key becomes a relay by acting as one." });
  } else if (remarks.length === 0 && master.order_masters) {
    remarks.push({
      level: "warning",
      text: `order_masters is on, but no key would count as a relay. A syndic needs ${APPROVE}.`,
    });
  }
  return remarks.length > 0 ? remarks : [{ level: "ok", text: "No key would count as a relay." }];
};
