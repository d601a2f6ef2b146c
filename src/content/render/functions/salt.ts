/** A template's `salt`. It has the functions that read or compute; any other is declined by name. */
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { Callable, dataFunction, HostObject } from "../../jinja/objects.ts";
import { asText } from "../arguments.ts";
import { config } from "./config.ts";
import type { Caller, SaltFunction } from "./function.ts";
import { hashutil } from "./hashutil.ts";
import { grains, pillar } from "./lookups.ts";
import { match } from "./match.ts";
import { defaults, slsutil } from "./merging.ts";

const FUNCTIONS = new Map(
  Object.entries({ config, defaults, grains, hashutil, match, pillar, slsutil }).flatMap(([module, functions]) =>
    Object.entries(functions).map(([name, body]): [string, SaltFunction] => [`${module}.${name}`, body]),
  ),
);

class SaltModule extends HostObject {
  constructor(
    private readonly name: string,
    private readonly salt: Salt,
  ) {
    super(`salt.${name}`);
  }

  override attribute(name: string): Value {
    return this.salt.item(`${this.name}.${name}`);
  }
}

export class Salt extends HostObject {
  private readonly found = new Map<string, Callable>();

  constructor(private readonly caller: Caller) {
    super("salt");
  }

  override attribute(name: string): Value {
    const isKnown = name === "log" || FUNCTIONS.keys().some((known) => known.startsWith(`${name}.`));
    return isKnown ? new SaltModule(name, this) : unsupported(`the module salt.${name}`);
  }

  override item(name: Value): Value {
    return this.found.getOrInsertComputed(asText(name, "a function's name"), (text) => this.find(text));
  }

  override contains(name: Value): boolean {
    return this.item(name) instanceof Callable;
  }

  private find(name: string): Callable {
    const { caller } = this;
    const [body, log] = [FUNCTIONS.get(name), caller.log.find(name)];
    const found = body
      ? dataFunction(name, (...given) => body(caller, ...given, name))
      : log && new Callable(name, log);
    if (!found) unsupported(`the function salt['${name}']`);
    caller.replacements.check("modules", name.slice(0, name.indexOf(".")));
    return found;
  }
}
