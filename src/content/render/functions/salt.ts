/** A template's `salt`. It has the functions that read or compute; any other is declined by name. */
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { bind, Callable, dataFunction, HostObject } from "../../jinja/objects.ts";
import { config } from "./config.ts";
import { asText, type Caller, type SaltFunction } from "./function.ts";
import { hashutil } from "./hashutil.ts";
import { grains, pillar } from "./lookups.ts";
import { match } from "./match.ts";
import { defaults, slsutil } from "./merging.ts";

const FUNCTIONS = new Map(
  Object.entries({ config, defaults, grains, hashutil, match, pillar, slsutil }).flatMap(([module, functions]) =>
    Object.entries(functions).map(([name, body]): [string, SaltFunction] => [`${module}.${name}`, body]),
  ),
);

/** Their messages go nowhere, since formulas log whole pillars. */
const LOGS = /^log\.(debug|info|warning|error|critical|exception)$/;

function functionNamed(name: string, caller: Caller): Callable {
  if (LOGS.test(name)) {
    return new Callable(name, (args, keywords) => {
      bind(name, { message: undefined }, args, keywords);
      return true;
    });
  }
  const body = FUNCTIONS.get(name) ?? unsupported(`the function salt['${name}']`);
  return dataFunction(name, (args, keywords) => body(caller, args, keywords, name));
}

class SaltModule extends HostObject {
  constructor(
    private readonly name: string,
    private readonly caller: Caller,
  ) {
    super(`salt.${name}`);
  }

  override attribute(name: string): Value {
    return functionNamed(`${this.name}.${name}`, this.caller);
  }
}

export class Salt extends HostObject {
  constructor(private readonly caller: Caller) {
    super("salt");
  }

  override attribute(name: string): Value {
    const isKnown = name === "log" || FUNCTIONS.keys().some((known) => known.startsWith(`${name}.`));
    return isKnown ? new SaltModule(name, this.caller) : unsupported(`the module salt.${name}`);
  }

  override item(name: Value): Value {
    return functionNamed(asText(name, "a function's name"), this.caller);
  }

  override contains(name: Value): boolean {
    return this.item(name) instanceof Callable;
  }
}
