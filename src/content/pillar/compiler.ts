/** Shares the work on one minion's pillar between the thread that renders and the site's own Salt. */
import type { MasterSettings } from "../../config/settings.ts";
import { Gate } from "../../flow/gate.ts";
import type { Files } from "../../io/io.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { type Bridge, TaskError } from "../bridge/bridge.ts";
import { RenderFailure, TemplateError, Unsupported } from "../jinja/failures.ts";
import type { Renderer } from "../render/renderer.ts";
import { errorEntry, onlyError, SEE_THE_LOG, withoutValues } from "./errors.ts";
import { isSafeEnvironment, type PillarRequest, taskArguments } from "./request.ts";
import { setupOf } from "./setup.ts";
import type { PillarArgs, PillarResult } from "./task.ts";
import { TopWatch } from "./top-watch.ts";

const EMPTY = pack({});
const NO_FILES = pack({ pillar: {}, errors: [], top_errors: [], aliases: [] });
const NOT_PLAIN = "an ext_pillar gave aliases, or values of a type that is not built in";
/** Enough that the thread never waits for the event loop. The rest wait here, where they can still be given up. */
const RENDERS_AT_ONCE = 8;

export interface Compiled {
  /** Packed. */
  pillar: Buffer;
  /** For the log: the failures that `_errors` may only hint at. */
  causes?: string[];
  /** Why Salt compiled all of it. This holds no value from the pillar. */
  handedOver?: string;
}

/** Throws if the asker has gone. It is called before each costly step. */
export type Check = () => void;

export interface CompilerParts {
  files: Files;
  renderer: Pick<Renderer, "open">;
  bridge: Bridge;
}

export class PillarCompiler {
  private readonly render: (args: PillarArgs) => Promise<PillarResult>;
  private readonly watch: TopWatch;
  private readonly rendering = new Gate(RENDERS_AT_ONCE);
  private readonly asking: Gate;

  constructor(
    private readonly settings: MasterSettings,
    private readonly parts: CompilerParts,
  ) {
    this.render = parts.renderer.open("pillar", setupOf(settings, parts.bridge.available));
    this.watch = new TopWatch(parts.files, settings);
    this.asking = new Gate(2 * settings.brine.bridge_workers);
  }

  /** A failure that would come again gives `_errors`. One that may pass, such as a worker's death, is thrown. */
  async compile(request: PillarRequest, check: Check): Promise<Compiled> {
    const refuse = (cause: string): Compiled => ({ pillar: onlyError(cause), causes: [cause] });
    if (![request.saltenv, request.pillarenv].every(isSafeEnvironment)) {
      return refuse("The environment's name is not allowed");
    }
    if (request.ext && !this.parts.bridge.available) return refuse("An on-demand ext_pillar needs Salt on the master");
    try {
      return await this.builtInOrWhole(request, check);
    } catch (error) {
      const safe = this.settings.pillar_safe_render_error;
      if (error instanceof RenderFailure) {
        return { pillar: onlyError(errorEntry("Rendering the pillar", error, safe)), causes: [error.message] };
      }
      if (!(error instanceof TaskError)) throw error;
      return {
        pillar: onlyError(`Compiling the pillar failed. ${safe ? SEE_THE_LOG : error.message}`),
        causes: [error.message],
      };
    }
  }

  private async builtInOrWhole(request: PillarRequest, check: Check): Promise<Compiled> {
    try {
      return await this.builtIn(request, check);
    } catch (error) {
      const declined = error instanceof Unsupported || error instanceof TemplateError;
      if (!declined || !this.parts.bridge.available) throw error;
      return { pillar: await this.ask("whole", request, check), handedOver: withoutValues(error) };
    }
  }

  private async builtIn(request: PillarRequest, check: Check): Promise<Compiled> {
    const { ext_pillar, ext_pillar_first, decrypt_pillar, pillar_opts } = this.settings;
    const preset = this.settings.written.get("pillar");
    if (preset?.value instanceof Map && preset.value.size > 0) {
      throw new Unsupported("pillar in the master's config", preset.file, preset.line);
    }
    const hasExternal = ext_pillar.length > 0 || request.ext !== undefined;
    const unfinished = decrypt_pillar || pillar_opts || (hasExternal && !ext_pillar_first);
    if (!request.override && !(await this.watch.mayHaveTop(request))) {
      if (!hasExternal && !pillar_opts) return { pillar: EMPTY };
      return { pillar: await this.ask("finish", request, check, { files: NO_FILES, with_external: pack(true) }) };
    }

    let external: PillarArgs["external"];
    if (hasExternal && ext_pillar_first) {
      const answer = new Fields(await this.ask("external", request, check), "an external pillar");
      if (answer.has("whole")) return { pillar: answer.needRaw("whole"), handedOver: NOT_PLAIN };
      external = { pillar: new Uint8Array(answer.needRaw("pillar")), errors: answer.value("errors") as string[] };
    }
    const { packed, finished, causes } = await this.rendering.run(() => {
      check();
      const { id, saltenv, pillarenv } = request;
      // A view would take the whole buffer behind it into the thread.
      const [grains, override] = [new Uint8Array(request.grains), request.override && new Uint8Array(request.override)];
      return this.render({ id, saltenv, pillarenv, grains, override, external, unfinished });
    });
    const files = Buffer.from(packed.buffer, packed.byteOffset, packed.length);
    if (finished) return { pillar: files, causes };
    return { pillar: await this.ask("finish", request, check, { files, with_external: pack(!ext_pillar_first) }) };
  }

  private ask(task: string, request: PillarRequest, check: Check, more?: Record<string, Buffer>): Promise<Buffer> {
    return this.asking.run(() => {
      check();
      return this.parts.bridge.ask(`pillar.${task}`, taskArguments(request, more));
    });
  }
}
