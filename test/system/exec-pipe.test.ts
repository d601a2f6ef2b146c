import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { controlSocket } from "../../src/control/socket/protocol.ts";
import { encodeForecast } from "../../src/link/forecast.ts";
import { withLength } from "../../src/wire/frames.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { BRINE } from "../support/host.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const MINIONS = Array.from({ length: 50_000 }, (_, index) => `minion-${index}`);
const PAGE = 100;
const RESULT_BYTES = 10_000;

/** Stands in for a master whose minions have all returned. It gives each page once the command asks for it. */
function fakeMaster(sockDir: string) {
  const body = pack({ return: "x".repeat(RESULT_BYTES), retcode: 0 });
  const served = { count: 0 };
  const answer = ({ cmd, jid, cursor }: { cmd: string; jid: string; cursor: number }): unknown => {
    if (cmd === "publish") return jid;
    const returns = MINIONS.slice(cursor, cursor + PAGE).map((minion) => ({ minion, body }));
    served.count = cursor + returns.length;
    const forecasts = cursor === 0 ? [encodeForecast({ relay: "", minions: MINIONS })] : [];
    return { returns, forecasts, cursor: served.count, more: served.count < MINIONS.length };
  };
  let unsent: Buffer = Buffer.alloc(0);
  const send = (socket: Bun.Socket): void => {
    unsent = unsent.subarray(socket.write(unsent));
  };
  const data = (socket: Bun.Socket, request: Buffer): void => {
    unsent = withLength(pack({ answer: answer(unpack(request.subarray(4)) as Parameters<typeof answer>[0]) }));
    send(socket);
  };
  const listener = Bun.listen({ unix: controlSocket(sockDir), socket: { data, drain: send } });
  return { served, [Symbol.dispose]: () => listener.stop(true) };
}

const peakBytes = (pid: number): number =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1024;

describeDaemons("brine exec with 50,000 returns", () => {
  test("it keeps pace with a slow reader, and holds no result that it has printed", async () => {
    const root = scratchFolder();
    writeFiles(root, { master: `root_dir: ${root}\nsock_dir: /\n`, pid: "" });
    using master = fakeMaster(root);
    // The reader is `head`, which takes a tenth of the output and then leaves the pipe alone until there is a file.
    const reader = `head -c ${5000 * RESULT_BYTES} >/dev/null; sleep 1; touch paused; until [ -e go ] || [ ! -e pid ]; do sleep 0.1; done; wc -l`;
    const script = `sh -c 'echo $$ > pid; exec "$@"' sh "$@" | (${reader})`;
    const exec = [...BRINE, "exec", "-c", root, "--out=json", "--out-indent=-1", "*", "test.ping"];
    await using child = Bun.spawn(["sh", "-c", script, "sh", ...exec], { cwd: root });

    await until("the reader to pause", () => Bun.file(join(root, "paused")).exists());
    expect(master.served.count).toBeLessThan(5000 + 3 * PAGE);
    const pid = Number(readFileSync(join(root, "pid"), "utf8"));
    const early = peakBytes(pid);
    writeFiles(root, { go: "" });
    let late = early;
    await until(
      "most of the returns",
      () => {
        late = master.served.count < MINIONS.length ? peakBytes(pid) : late;
        return master.served.count > MINIONS.length * 0.8;
      },
      240_000,
    );

    expect(Number(await child.stdout.text())).toBeWithin(45_000, 45_100);
    expect(late - early).toBeLessThan((MINIONS.length * RESULT_BYTES) / 4);
  });
});
