import { expect, test } from "bun:test";
import { join } from "node:path";
import { chartOf } from "../../bench/chart/chart.ts";
import { readResults } from "../../bench/chart/results.ts";
import { reportOf } from "../../bench/compare/report.ts";
import { spreadOf } from "../../bench/figures.ts";
import { scratchFolder } from "../support/scratch.ts";

const folder = scratchFolder();
const just = (value: number) => spreadOf([value]);

async function saved(scenario: string, figures: object) {
  const path = join(folder, `${crypto.randomUUID()}.json`);
  await Bun.write(path, JSON.stringify({ scenario, machine: { cpu: "A <new> CPU", cores: 2 }, figures }));
  return readResults(path);
}

const report = reportOf(
  { relayCpuMs: just(8), topCpuMs: just(4), signInCpuMs: just(6), duplicates: 1 },
  { relayCpuMs: just(0.05), topCpuMs: just(0.05), signInCpuMs: just(1.5), rsaCpuMs: just(1), natsCpuMs: just(0.04) },
  {},
);

test("a goal beside Salt is a floor, and one beside a yardstick a ceiling", () => {
  expect(report.goals).toEqual({
    "Salt was charged for no return that came twice": false,
    "CPU per test.ping return, relay host: 100 times less than Salt": true,
    "CPU per test.ping return, top: 150 times less than Salt": false,
    "CPU per sign-in: within 1.3 times its two RSA operations": false,
    "Relay's CPU per return: within 2 times nats-server's per reply": true,
  });
});

test("bars are as long as their ratios, and a missed goal is named", async () => {
  const svg = chartOf([await saved("compare", report.figures)]);
  const [relay = 0, top = 0] = svg
    .matchAll(/<rect class="(?:first|second)".* width="([\d.]+)"/g)
    .map(([, width]) => Number(width));
  expect(relay / top).toBeCloseTo(2);
  for (const words of ["160×", "goal 100", "goal 150, missed", "goal 1.3, missed", "goal 2"])
    expect(svg).toContain(`>${words}<`);
  expect(svg).toContain("A &lt;new&gt; CPU");
});

test("a fleet of one size or of several is drawn", async () => {
  const steps = [1000, 50_000].map((minions) => ({ minions, relayCpuUs: just(minions / 500), topCpuUs: just(1) }));
  expect(chartOf([await saved("scale", { steps: steps.slice(1) })])).not.toContain("NaN");
  const svg = chartOf([await saved("scale", { steps })]);
  const [small = 0, large = 0] =
    /<polyline class="first" points="[\d.]+,([\d.]+) [\d.]+,([\d.]+)"/.exec(svg)?.slice(1).map(Number) ?? [];
  expect(large).toBeLessThan(small);
});

test("results with nothing to draw are refused", async () => {
  await expect(saved("outage", {})).rejects.toThrow("holds no results of the scenario compare or scale");
  const oneSide = await saved("compare", reportOf(undefined, { relayCpuMs: just(1) }, {}).figures);
  expect(() => chartOf([oneSide])).toThrow("measure both sides");
});
