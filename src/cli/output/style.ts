import type { OutputSettings } from "../../config/output.ts";
import type { Value } from "../../python/value.ts";
import type { Paint } from "./colors.ts";

/** The settings, with the flags laid over them. */
export interface Style extends OutputSettings {
  paint: Paint;
  /** Whether the value is a failure, which has its keys in red. */
  failed: boolean;
  /** The job's packed arguments. */
  arg: Buffer | undefined;
}

/** Throws a `Misfit` for a value that it has no form for. */
export type Outputter = (value: Value, style: Style) => string;

export class Misfit extends Error {}
