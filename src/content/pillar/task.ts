/** One minion's pillar from `pillar_roots`, as Salt's master compiles it. This runs in the thread that renders. */
import { encodeValue } from "../../python/encode.ts";
import { dictSet } from "../../python/equality.ts";
import { type Dict, decodeValue, type Value } from "../../python/value.ts";
import { LimitExceeded, TemplateError, Unsupported, unsupported } from "../jinja/failures.ts";
import { weigh } from "../jinja/limits.ts";
import { withOneLook } from "../render/disk.ts";
import { merge } from "../render/merge.ts";
import type { Scope } from "../render/scope.ts";
import type { Templates } from "../render/templates.ts";
import { aliasesIn } from "./aliases.ts";
import { assemble } from "./assemble.ts";
import type { Compilation } from "./compilation.ts";
import { rootsFor, topEnvironments, topFileName } from "./environments.ts";
import { errorEntry, onlyError } from "./errors.ts";
import { MATCHER_MODULES, TopMatcher } from "./matcher.ts";
import type { PillarSetup } from "./setup.ts";
import { readTop } from "./top.ts";
import { PillarTree, Unreadable } from "./tree.ts";

/** The maps are packed. */
export interface PillarArgs {
  id: string;
  saltenv: string | null;
  pillarenv: string | null;
  grains: Uint8Array;
  override: Uint8Array | undefined;
  /** With `ext_pillar_first`, what the external sources gave. */
  external: { pillar: Uint8Array; errors: string[] } | undefined;
  /** Whether Salt has more to do. */
  unfinished: boolean;
}

export interface PillarResult {
  /** A pillar if it is `finished`, and otherwise the `files` for Salt's task `pillar.finish`. */
  packed: Uint8Array;
  finished: boolean;
  /** For the log: the failures that `_errors` may only hint at. */
  causes: string[];
}

const decode = (packed: Uint8Array | undefined): Dict =>
  packed ? (decodeValue(Buffer.from(packed.buffer, packed.byteOffset, packed.length)) as Dict) : new Map();

function absorb(into: Dict, from: Dict): void {
  for (const [key, value] of from) dictSet(into, key, value);
}

export function pillarTask(setup: PillarSetup, templates: Templates): (args: PillarArgs) => PillarResult {
  const tree = new PillarTree();
  const matcher = new TopMatcher(setup.nodegroups);
  const { pillar_source_merging_strategy: strategy, pillar_merge_lists: mergeLists, renderer } = setup;

  function compile(args: PillarArgs): PillarResult {
    const { id, pillarenv, external } = args;
    const [grains, override] = [decode(args.grains).set("id", id), decode(args.override)];
    /** Templates and targets see this. It is empty while they do, unless `ext_pillar_first` is set. */
    const pillar: Dict = new Map();
    const subject = { id, path: [], grains, pillar };
    const matches = (type: string, target: string): boolean => matcher.matches(type, target, subject);
    const scope: Scope = {
      grains,
      pillar,
      opts: optionsOf(args, setup),
      matches: (type, target, named) => matcher.matchesInTemplate(type, target, { ...subject, id: named || id }),
    };
    const causes: string[] = [];
    const roots = rootsFor(args, setup);
    const compilation: Compilation = {
      roots,
      tree,
      render: (path, saltenv, sls, variables) =>
        templates.render({ path, saltenv, sls, variables, roots: roots.get(saltenv) }, scope),
      merge: (earlier, later) => merge(earlier, later, { strategy, renderer, mergeLists }) as Dict,
      failed(what, error) {
        const mayGoOn = !setup.bridged && (error instanceof Unsupported || error instanceof TemplateError);
        if (!mayGoOn) throw error;
        causes.push(error.message);
        return errorEntry(what, error, setup.pillar_safe_render_error);
      },
    };
    const overridden = (base: Dict): Dict => (override.size > 0 ? compilation.merge(base, override) : base);

    const top = readTop(compilation, topEnvironments(args, roots, setup), topFileName(setup));
    for (const name of MATCHER_MODULES) templates.replacements.check("matchers", name);
    const errors = [...(external?.errors ?? [])];
    if (setup.ext_pillar_first) absorb(pillar, external ? decode(external.pillar) : overridden(override));
    const assembly = {
      pillarenv,
      matches,
      envOrder: setup.env_order,
      includesOverride: setup.pillar_includes_override_sls,
    };
    const files = assemble(compilation, top, assembly, new Map(override), errors);
    absorb(pillar, setup.ext_pillar_first ? compilation.merge(pillar, files) : files);

    if (args.unfinished) {
      weigh(pillar);
      const parts = { pillar, errors, top_errors: top.errors, aliases: aliasesIn(pillar) };
      return { packed: packable(new Map<Value, Value>(Object.entries(parts))), causes, finished: false };
    }
    if (!setup.ext_pillar_first) absorb(pillar, overridden(pillar));
    if (errors.length + top.errors.length > 0) pillar.set("_errors", [...errors, ...top.errors]);
    return { packed: packable(overridden(pillar)), causes, finished: true };
  }

  return (args) => {
    try {
      return withOneLook(() => compile(args));
    } catch (error) {
      // Includes and aliases together can put a mapping inside itself.
      if (error instanceof RangeError) throw new LimitExceeded("the pillar holds itself, or is too large");
      if (!(error instanceof Unreadable)) throw error;
      return { packed: onlyError(error.message), causes: [], finished: true };
    }
  };
}

/** What templates may read from `opts`, beside the settings that the renderer knows. */
function optionsOf({ id, saltenv, pillarenv }: PillarArgs, setup: PillarSetup): Map<string, Value> {
  const options = { id, minion_id: id, saltenv: saltenv ?? setup.saltenv, pillarenv, file_client: "local" };
  return new Map(Object.entries(options));
}

function packable(value: Dict): Buffer {
  weigh(value);
  try {
    return encodeValue(value);
  } catch (error) {
    if (error instanceof TypeError) unsupported("a value that msgpack cannot hold");
    throw error;
  }
}
