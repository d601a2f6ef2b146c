/** Whether every accepted key could be connected at once. */
import { files } from "../../io/files.ts";
import { openFilesLimit } from "../../io/open-files.ts";
import { FileShares } from "../../link/down/capacity/file-shares.ts";
import { WARN_SHARE } from "../../link/down/capacity/seats.ts";
import { counted, number } from "../tree/words.ts";
import type { Check, Remark } from "./finding.ts";

function seatsWith(limit: number): number {
  const shares = new FileShares();
  shares.divide(limit);
  return shares.seats;
}

function judgeLimit(limit: number, keys: number): Remark {
  const seats = seatsWith(limit);
  const room = `This shell's limit of ${number(limit)} open files has room for ${counted(seats, "minion")}`;
  const text = `${room}, and there ${keys === 1 ? "is" : "are"} ${counted(keys, "accepted key")}.`;
  let enough = 1024;
  while (keys >= WARN_SHARE * seatsWith(enough)) enough *= 2;
  const advice = `Give the service ${number(enough)} or more (LimitNOFILE= under systemd).`;
  return { level: keys > seats ? "blocker" : keys >= WARN_SHARE * seats ? "warning" : "ok", text: `${text} ${advice}` };
}

export const checkCapacity: Check = async ({ master: { max_minions }, accepted }) => {
  const limit = await openFilesLimit(files);
  const remarks: Remark[] = [
    limit === undefined
      ? { level: "warning", text: "This system does not tell its limit on open files." }
      : judgeLimit(limit, accepted.length),
  ];
  if (max_minions > 0 && accepted.length > max_minions) {
    const text = `max_minions lets in ${number(max_minions)} of the ${counted(accepted.length, "accepted key")} at a time.`;
    remarks.push({ level: "warning", text });
  }
  return remarks;
};
