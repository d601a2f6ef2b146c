/** The requests with which `salt -T` and salt-api get a token, and ask whose one is. */
import type { Context } from "../../flow/context.ts";
import { passwordIn, tokenIn } from "../../jobs/access/credentials.ts";
import { Unauthenticated } from "../../jobs/access/refused.ts";
import type { ClearHandler } from "../../link/down/router.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Core } from "../core.ts";

/** Anyone can send one, and a wrong password keeps it in memory for a while. */
const GUEST_REQUEST_BYTES_MAX = 1024 * 1024;

export function checkGuestSize(request: Fields): void {
  if (request.packed.length <= GUEST_REQUEST_BYTES_MAX) return;
  throw new Unauthenticated(`a request without the master's own key may hold at most ${GUEST_REQUEST_BYTES_MAX} bytes`);
}

export function clearTokens({ warnings }: Context, { access }: Core): [string, ClearHandler][] {
  async function make(request: Fields): Promise<Buffer> {
    try {
      checkGuestSize(request);
      return pack(await access.external.makeToken(passwordIn(request)));
    } catch (error) {
      if (!(error instanceof PeerError)) throw error;
      warnings.add("refused to make a token", { user: request.text("username")?.slice(0, 255), cause: error.message });
      return pack("");
    }
  }

  async function find(request: Fields): Promise<Buffer> {
    return pack((await access.external.findToken(tokenIn(request))) ?? {});
  }

  return [
    ["mk_token", make],
    ["get_token", find],
  ];
}
