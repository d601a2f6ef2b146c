/** The requests with which Salt's `RunnerClient` and `WheelClient`, and so salt-api, have the master run a function. */
import type { MasterSettings } from "../../../config/settings.ts";
import { BridgeError } from "../../../content/bridge/bridge.ts";
import type { Context } from "../../../flow/context.ts";
import { Refused, Unauthenticated } from "../../../jobs/access/refused.ts";
import type { ClearHandler } from "../../../link/down/router.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack, packMap, spliceMap } from "../../../wire/msgpack.ts";
import { PeerError } from "../../../wire/peer-error.ts";
import type { ClearCallers } from "../../salt/clear-callers.ts";
import { argumentsOfLow } from "../call-arguments.ts";
import type { Form } from "./run.ts";
import type { Runs } from "./runs.ts";

// biome-ignore format: a list
const NO_ARGUMENTS = [
  "cmd", "client", "fun", "eauth", "token", "username", "password", "key", "user", "full_return", "print_event",
  "__jid__", "__tag__", "__user__",
];
/** These may be the caller's or the function's, as in `config.apply KEY VALUE`. */
const AMBIGUOUS = ["key", "user"];

export function clearRuns(
  context: Context,
  settings: MasterSettings,
  runs: Runs,
  callers: ClearCallers,
): Record<Form, ClearHandler> {
  /** A caller's key is never one, since arguments are shown in events. */
  function possibleArguments(low: Fields): Buffer | undefined {
    if (low.has("arg") && low.has("kwarg")) return undefined;
    const names = AMBIGUOUS.filter((name) => name !== "key" || !callers.hasKnownKey(low));
    return spliceMap([...low].filter(([name]) => names.includes(name)));
  }

  async function run(form: Form, request: Fields): Promise<Buffer> {
    const caller = await callers.identify(request, request);
    const [fun, user] = [request.needText("fun"), caller.name ?? request.text("user") ?? settings.user];
    const low = form === "wheel" ? request : (request.fields("kwarg") ?? new Fields(pack({}), "kwarg"));
    const { jid, tag, done } = runs.start({
      form,
      fun,
      arg: argumentsOfLow(low, NO_ARGUMENTS),
      ifNamed: possibleArguments(low),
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
