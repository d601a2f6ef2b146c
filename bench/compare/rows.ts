/** The main table: what is measured, beside what, and with which goal. */
import type { Spread } from "../figures.ts";

/** Brine is to be so many times less than Salt. Rows without a goal explain the one above them. */
const BESIDE_SALT = {
  relayCpuMs: { title: "CPU per test.ping return, relay host", unit: "ms", goal: 100 },
  topCpuMs: { title: "CPU per test.ping return, top", unit: "ms", goal: 150 },
  stateCpuMs: { title: "CPU per 46 KB state return, both hosts", unit: "ms", goal: 25 },
  eventCpuMs: { title: "CPU per forwarded 1 KB event, both hosts", unit: "ms", goal: 100 },
  pingMs: { title: "Ping through a relay with one minion", unit: "ms", goal: 50 },
  coldPingMs: { title: "The same, just after a start", unit: "ms" },
  signInCpuMs: { title: "CPU per sign-in of a returning minion", unit: "ms" },
  memoryMb: { title: "Relay host's peak memory in a ping", unit: "MB", goal: 3 },
  pssMb: { title: "The same as summed PSS", unit: "MB" },
  rssMb: { title: "The same as summed RSS", unit: "MB" },
  stateMemoryMb: { title: "Relay host's peak memory in a state run", unit: "MB" },
} as const;

/** Brine is to be within so many times a yardstick. */
const BESIDE_YARDSTICKS = {
  rsaCpuMs: { title: "CPU per sign-in", yardstick: "its two RSA operations", of: "signInCpuMs", goal: 1.3 },
  natsCpuMs: { title: "Relay's CPU per return", yardstick: "nats-server's per reply", of: "relayCpuMs", goal: 2 },
} as const;

type Name = keyof typeof BESIDE_SALT | keyof typeof BESIDE_YARDSTICKS;

/** What was measured of one side. */
export type Figures = Partial<Record<Name, Spread>> & { jobsPerSample?: number[]; duplicates?: number };

export interface Row {
  name: string;
  title: string;
  unit: string;
  /** What Brine is compared with, if not Salt. */
  yardstick?: string;
  brine?: Spread | undefined;
  other?: Spread | undefined;
  /** Of the medians: Salt to Brine, or Brine to the yardstick. */
  ratio?: number | undefined;
  goal?: number | undefined;
  met?: boolean | undefined;
}

const entriesOf = <Table extends object>(table: Table) => Object.entries(table) as [keyof Table, Table[keyof Table]][];

export function rowsOf(stock: Figures, brine: Figures): Row[] {
  const besideSalt = entriesOf(BESIDE_SALT).flatMap(([name, about]): Row[] => {
    const row: Row = { name, ...about, brine: brine[name], other: stock[name] };
    if (!row.brine || !row.other) return row.brine || row.other ? [row] : [];
    const ratio = row.other.median / row.brine.median;
    return [{ ...row, ratio, met: row.goal === undefined ? undefined : ratio >= row.goal }];
  });
  const besideYardsticks = entriesOf(BESIDE_YARDSTICKS).flatMap(([name, { of, ...about }]): Row[] => {
    const [ours, other] = [brine[of], brine[name]];
    if (!ours || !other) return [];
    const ratio = ours.median / other.median;
    return [{ name, ...about, unit: "ms", brine: ours, other, ratio, met: ratio <= about.goal }];
  });
  return [...besideSalt, ...besideYardsticks];
}
