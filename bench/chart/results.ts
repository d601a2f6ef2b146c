/** What the chart reads of the files that `--json` writes. */
import { z } from "zod";
import { messageOf } from "../../src/observe/message.ts";

const positive = z.number().positive();
const Spread = z.object({ median: positive, min: z.number(), max: positive });
const common = { machine: z.object({ cpu: z.string().optional(), cores: positive }) };

const Row = z.object({
  title: z.string(),
  yardstick: z.string().optional(),
  ratio: positive.optional(),
  goal: positive.optional(),
  met: z.boolean().optional(),
});
const Step = z.object({ minions: positive, relayCpuUs: Spread, topCpuUs: Spread });

const Results = z.discriminatedUnion("scenario", [
  z.object({ ...common, scenario: z.literal("compare"), figures: z.object({ rows: z.array(Row) }) }),
  z.object({ ...common, scenario: z.literal("scale"), figures: z.object({ steps: z.array(Step).min(1) }) }),
]);

export type Row = z.infer<typeof Row>;
export type Step = z.infer<typeof Step>;
export type Results = z.infer<typeof Results>;

export async function readResults(path: string): Promise<Results> {
  try {
    return Results.parse(await Bun.file(path).json());
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Error(`${path} holds no results of the scenario compare or scale: ${cause}`);
  }
}
