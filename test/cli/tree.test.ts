import { expect, test } from "bun:test";
import { plain } from "../../src/cli/output/colors.ts";
import { drawMinions, drawTree } from "../../src/cli/tree/drawing.ts";
import type { Master } from "../../src/control/tree/topology-call.ts";

const NOW = Date.UTC(2026, 0, 2);
const MINUTE = 60_000;
const NONE = { up: 0, down: 0, unknown: 0 };

function health(items: number, bytes: number, lag_ms: number): Master["health"] {
  const queue = { items, bytes, limit: 1e9, lag_ms, set_aside: 0 };
  return {
    uplinks: [{ master: "top", state: "brine", cause: null, queue }],
    waiting_relays: [],
    as_of: NOW,
    live: true,
  };
}

const at = (path: string[], differences: Partial<Master>): Master => ({
  id: path.at(-1) ?? null,
  path,
  link: { state: "up", since: NOW - 300 * MINUTE, cause: null },
  software: "brine",
  version: "0.1.0",
  link_version: 2,
  map: "current",
  minions: NONE,
  last_known: null,
  out_of_scope: 0,
  keys: { accepted: 0, pending: 0, rejected: 0, denied: 0, unlisted: 0 },
  health: null,
  health_error: null,
  ...differences,
});

test("the tree is drawn with its notes between the rails", () => {
  const masters = [
    at([], { link: null, minions: { ...NONE, up: 12 } }),
    at(["eu"], { minions: { up: 20_480, down: 3, unknown: 0 }, health: health(0, 0, 0) }),
    at(["eu", "oslo"], {
      link: { state: "down", since: NOW - 7 * MINUTE, cause: "nothing came for 4 heartbeats" },
      map: "last_known",
      minions: { ...NONE, unknown: 310 },
      last_known: { up: 309, down: 1, unknown: 0 },
    }),
    at(["eu", "paris"], { minions: { ...NONE, up: 4100 }, health: health(1520, 3_400_000, 8200) }),
    at(["lab"], {
      software: "stock",
      version: null,
      link_version: null,
      map: "learned",
      keys: null,
      minions: { ...NONE, unknown: 40 },
    }),
  ];
  expect(`\n${drawTree({ masters, conflicts: [], conflicts_unlisted: 0 }, NOW, plain)}`).toMatchInlineSnapshot(`
    "
    MASTER       LINK        SOFTWARE         UP  DOWN  UNKNOWN  PENDING            QUEUE  LAG
    this master              brine 0.1.0      12     0        0        0                -    -
    ├─ eu        up 5 h      brine 0.1.0  20,480     3        0        0                0    0
    │  ├─ oslo   down 7 min  brine 0.1.0       0     0      310        0                -    -
    │  │     nothing came for 4 heartbeats
    │  │     last known: 309 up, 1 down
    │  └─ paris  up 5 h      brine 0.1.0   4,100     0        0        0  1,520 (3.2 MiB)  8 s
    └─ lab       up 5 h      stock             0     0       40        -                -    -
          does not report; only minions that it has spoken for are counted
    total                                 24,592     3      350        0"
  `);
});

test("a relay's text cannot drive the terminal, and wide letters keep the columns", () => {
  const minion = { state: "down", since: NOW, cause: "\x1b[2J", conflict: false } as const;
  const minions = ["東京", "paris"].map((id) => ({ ...minion, id, paths: [[], ["eu"]] }));
  expect(drawMinions(minions, plain).split("\n")).toEqual([
    "MINION  STATE  SINCE                 AT               WHY",
    "東京    down   2026-01-02T00:00:00Z  this master, eu  \\x1b[2J",
    "paris   down   2026-01-02T00:00:00Z  this master, eu  \\x1b[2J",
  ]);
});
