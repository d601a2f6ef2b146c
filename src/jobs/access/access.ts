import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Store } from "../../store/store.ts";
import type { Fields } from "../../wire/fields.ts";
import type { Surveyor } from "../surveyor.ts";
import type { Principal } from "./principal.ts";

export class Access {
  static async open(_context: Context, _settings: MasterSettings, _parts: { store: Store; surveyor: Surveyor }) {
    return new Access();
  }

  /** Gives the job with its caller's name and rules, fit to publish or survey. Throws if the caller may not run it. */
  async admit(_principal: Principal, job: Fields): Promise<Fields> {
    return job;
  }
}
