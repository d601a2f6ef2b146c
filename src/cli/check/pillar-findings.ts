/** What `--pillar` adds to the report. */
import { counted } from "../tree/words.ts";
import { type Check, type Item, listing } from "./finding.ts";
import { comparePillars } from "./pillar.ts";

const withReasons = (list: { id: string; why: string }[]): Item[] =>
  list.map(({ id, why }) => ({ name: id, note: why }));

export const checkPillar: Check = async ({ master }) => {
  const { compared, differing, handedOver, unchecked } = await comparePillars(master);
  const of = ({ length }: unknown[]): string => `The pillar of ${counted(length, "minion")}`;
  const paths = differing.map(({ id, what }) => ({ name: id, note: what }));
  return [
    ...listing("blocker", `${of(differing)} would differ from Salt's, at these keys.`, paths),
    ...listing("warning", `${of(unchecked)} could not be compared.`, withReasons(unchecked)),
    { level: "ok", text: `${compared - differing.length} of ${counted(compared, "pillar")} rendered both ways agree.` },
    ...listing("ok", `${of(handedOver)} would be handed to Salt, whole.`, withReasons(handedOver)),
  ];
};
