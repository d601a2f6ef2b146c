/** The requests with which Salt's `RunnerClient` and `WheelClient`, and so salt-api, have the master run a function. */
import type { MasterSettings } from "../../../config/settings.ts";
import { BridgeError } from "../../../content/bridge/bridge.ts";
import type { Context } from "../../../flow/context.ts";
import type { Access } from "../../../jobs/access/access.ts";
import { credentialsIn } from "../../../jobs/access/credentials.ts";
import { OWNER, type Principal } from "../../../jobs/access/principal.ts";
import { Refused, Unauthenticated } from "../../../jobs/access/refused.ts";
import type { ClearHandler } from "../../../link/down/router.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack, packMap } from "../../../wire/msgpack.ts";
import { PeerError } from "../../../wire/peer-error.ts";
import { type KeyHolder, loadCallerKeys } from "../../salt/caller-keys.ts";
import { checkGuestSize } from "../../salt/clear-tokens.ts";
import { argumentsOfLow } from "../call-arguments.ts";
import type { Form } from "./run.ts";
import type { Runs } from "./runs.ts";

// biome-ignore format: a list
const NO_ARGUMENTS = [
  "cmd", "client", "fun", "eauth", "token", "username", "password", "key", "user", "full_return", "print_event",
  "__jid__", "__tag__", "__user__",
];

export function clearRuns(
  context: Context,
  settings: MasterSettings,
  { access, runs }: { access: Access; runs: Runs },
): Record<Form, ClearHandler> {
  let holderOf: KeyHolder | undefined;

  async function identify(request: Fields): Promise<Principal> {
    holderOf ??= await loadCallerKeys(context, settings);
    const holder = holderOf(request.text("key") ?? "");
    if (!holder || holder.name !== undefined) checkGuestSize(request);
    if (request.has("token") || request.has("eauth")) return access.external.signIn(credentialsIn(request));
    if (!holder) throw new Unauthenticated("the key is wrong");
    return holder.name === undefined ? OWNER : access.unixUser(holder.name);
  }

  async function run(form: Form, request: Fields): Promise<Buffer> {
    const caller = await identify(request);
    const [fun, user] = [request.needText("fun"), caller.name ?? request.text("user") ?? settings.user];
    const low = form === "wheel" ? request : (request.fields("kwarg") ?? new Fields(pack({}), "kwarg"));
    const { jid, tag, done } = runs.start({
      form,
      fun,
      arg: argumentsOfLow(low, NO_ARGUMENTS),
      caller,
      user,
      recorded: form === "runner",
    });
    // A runner's caller waits for its event.
    if (form === "runner") return pack({ tag, jid });
    const { value, success } = await done;
    return packMap({ tag }, { data: packMap({ fun: `wheel.${fun}`, jid, tag, user, success }, { return: value }) });
  }

  function refusal(request: Fields, error: unknown): Buffer {
    if (!(error instanceof PeerError || error instanceof BridgeError)) throw error;
    const { message: cause } = error;
    if (!(error instanceof Refused || error instanceof Unauthenticated)) {
      return pack({ error: { name: "SaltInvocationError", message: cause } });
    }
    context.warnings.add("refused to run a function for a caller", { cause });
    const kind = request.has("token") ? "Token" : request.has("eauth") ? "Eauth" : "User";
    return pack({ error: { name: `${kind}AuthenticationError`, message: `Authentication failure: ${cause}.` } });
  }

  const handler = (form: Form) => (request: Fields) => run(form, request).catch((error) => refusal(request, error));
  return { runner: handler("runner"), wheel: handler("wheel") };
}
