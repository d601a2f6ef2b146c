import type { Candidates, Matcher } from "../../fleet/targets/matcher.ts";
import type { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";

/** Those of the candidates on which the job's `auth_list` lets it run. `match` is one of the matcher's two ways. */
export async function passing(_job: Fields, _candidates: Candidates, _match: Matcher["byId"]): Promise<string[]> {
  throw new PeerError("a job is limited by an auth_list, which Brine cannot enforce");
}
