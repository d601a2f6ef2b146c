/** Asks the tree whom a job would reach, without running it. Each relay answers with the forecast that it would make. */
import { z } from "zod";
import { checkTarget, targetOf } from "../fleet/targets/target.ts";
import { type Asker, type Questions, Unreachable } from "../fleet/tree/questions.ts";
import { type Absence, decodeForecast, encodeForecast, type Forecast, type ForecastParts } from "../link/forecast.ts";
import { Fields } from "../wire/fields.ts";
import { procedure, serve } from "../wire/procedure.ts";
import { absence } from "./absence.ts";
import { type BranchParts, matchBranch } from "./branches.ts";
import type { Forecaster } from "./forecaster.ts";

const bytes = z.instanceof(Buffer);
const ids = z.array(z.string());

const FORECASTS = procedure("jobs.forecasts", z.object({ load: bytes }), z.array(bytes));

export const Survey = z.object({
  /** Those that match, by their ids or the data that they last sent, in order. The absent are among them. */
  minions: ids,
  /** May match, since there is no data to tell. */
  untold: ids,
  /** Those in `minions` and `untold` that the job would not reach now. */
  absent: ids,
  /** Match, but the job's `auth_list` does not let it run there. */
  denied: ids,
  /** Relays that are stock, older or unreachable, so that more minions may match behind them. */
  unsurveyed: ids,
});
export type Survey = z.infer<typeof Survey>;

export interface SurveyorParts extends BranchParts {
  forecaster: Forecaster;
  questions: Questions;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

export class Surveyor {
  constructor(private readonly parts: SurveyorParts) {
    parts.questions.answer(
      serve(FORECASTS, ({ load }, asker: Asker) =>
        this.forecasts(parts.forecaster.expand(new Fields(load, "a job")), asker),
      ),
    );
  }

  /** The job needs only its target, unless it has an `auth_list`. Throws a `PeerError` for a target that is malformed. */
  async survey(job: Fields): Promise<Survey> {
    const expanded = this.parts.forecaster.expand(job);
    checkTarget(expanded);
    const forecasts = (await this.forecasts(expanded)).map(decodeForecast);
    const all = (pick: (forecast: Forecast) => string[]): Set<string> => new Set(forecasts.flatMap(pick));
    const absentFor = (...reasons: string[]) =>
      all(({ absent }) => absent.flatMap(([id, { reason }]) => (reasons.includes(reason) ? [id] : [])));
    const reached = all(({ minions, untold, absent }) => {
      return [...new Set([...minions, ...untold]).difference(new Set(absent.map(([id]) => id)))];
    });
    const minions = all(({ minions }) => minions).union(absentFor("unreachable"));
    const untold = all(({ untold }) => untold)
      .union(absentFor("untold"))
      .difference(minions);
    return {
      minions: [...minions].sort(),
      untold: [...untold].sort(),
      absent: [...minions.union(untold).difference(reached)].sort(),
      denied: [...absentFor("denied")].sort(),
      unsurveyed: [...all(({ unreachable }) => unreachable.map(([relay]) => relay))].sort(),
    };
  }

  private async forecasts(job: Fields, asker?: Asker): Promise<Buffer[]> {
    const { forecaster, subtree, questions, relayId } = this.parts;
    const path = [...(asker?.path ?? (relayId === undefined ? [] : [relayId]))];
    const { forecast, plan, missing } = await forecaster.outlook(job, { path });
    const placed = targetOf(job).ids !== undefined && missing.length === 0;
    const denied = new Set(forecast.absent.flatMap(([id, { reason }]) => (reason === "denied" ? [id] : [])));

    const asking = subtree
      .branches()
      .entries()
      .map(async ([relay, branch]): Promise<Buffer[]> => {
        const [{ reports, link }] = branch;
        if (link.state === "down" || (reports && !plan.relays.includes(relay))) return [];
        try {
          if (reports) return await questions.ask([relay], FORECASTS, { load: job.packed }, { ...asker, path });
        } catch (error) {
          if (!(error instanceof Unreachable)) throw error;
        }
        const known = await matchBranch(this.parts.matcher, targetOf(job), branch, path);
        const minions = known.minions.filter((id) => !denied.has(id));
        const why = absence("unreachable", { relay });
        const said: Partial<ForecastParts> = reports
          ? { absent: minions.map((id): [string, Absence] => [id, why]) }
          : { minions };
        return [encodeForecast({ relay, ...said, unreachable: known.whole || placed ? [] : [[relay, why]] })];
      });
    return [encodeForecast(forecast), ...(await Promise.all(asking)).flat()];
  }
}
