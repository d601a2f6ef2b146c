/** What the two ports tell presence, from the bytes that stock peers send. */
import { beforeEach, describe, expect, test } from "bun:test";
import { PEER_CLOSED } from "../../src/flow/connection.ts";
import type { Attendance, Visit } from "../../src/link/down/attendance.ts";
import { Pings } from "../../src/link/down/pings.ts";
import { RequestConnection, type Requests } from "../../src/link/down/request-connection.ts";
import { Subscribers } from "../../src/link/down/subscribers.ts";
import { Fields } from "../../src/wire/fields.ts";
import { frame, NO_HEAD } from "../../src/wire/frames.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { ZMTP_PING, zmtpMessage } from "../../src/wire/zmtp.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";
import { join } from "../wire/feed.ts";
import { command, greeting, opening, property } from "../wire/zmtp-bytes.ts";

const ROUND_MS = 3000;

function ports() {
  const { clock, context, accept, quotas } = rig();
  const seen: string[] = [];
  const visit = (what: string): Visit => {
    seen.push(what);
    return { proved: () => seen.push("proved"), ended: (reason) => seen.push(`left: ${reason}`) };
  };
  const attendance: Attendance = {
    signedIn() {},
    visited: (id, role) => visit(`${role} ${id}`),
    hinted: (id, role) => visit(`perhaps ${role} ${id}`),
    subscribed(_address, id = "a stranger") {
      seen.push(`${id} subscribed`);
      return { since: clock.steady(), ended: (reason, shed) => seen.push(`${shed ? "shed" : "ended"}: ${reason}`) };
    },
  };
  const parts = { attendance, pings: new Pings(context, 1) };
  const identify = async (sealed: Buffer) => (sealed.length > 0 ? sealed.toString() : undefined);
  const subscribers = new Subscribers(context, { ...parts, identify });
  const requests: Requests = {
    inFlight: { count: 0 },
    async serve(body, _connection, sender) {
      const load = new Fields(body, "a request");
      sender.requested("web", load.needText("cmd"), load);
    },
  };
  return {
    clock,
    quotas,
    seen,
    subscribers,
    subscriber: () => accept((connection) => subscribers.accept(connection)),
    requester(identity = "") {
      const peer = accept((connection) => {
        connection.protocol = new RequestConnection(context, connection, requests, parts);
      });
      const ready = command("READY", join(property("Socket-Type", "REQ"), property("Identity", identity)));
      peer.connection.data(join(greeting(), ready));
      return { ...peer, ask: (load: object) => peer.connection.data(zmtpMessage([Buffer.alloc(0), pack(load)])) };
    },
    async rounds(count: number) {
      for (let round = 0; round < count; round++) {
        clock.pass(ROUND_MS);
        await settled();
      }
    },
  };
}

let master: ReturnType<typeof ports>;
beforeEach(() => {
  master = ports();
});

const SUBSCRIPTION = join(opening("SUB"), zmtpMessage([Buffer.of(1)]));
const introduction = (id: string): Buffer => frame(NO_HEAD, pack({ load: Buffer.from(id) }));

describe("a request connection", () => {
  test.each([
    [{ cmd: "_minion_event", tag: "salt/minion/web/start" }, "minion"],
    [{ cmd: "_minion_event", tag: "salt/syndic/web/start" }, "relay"],
    [{ cmd: "_return", jid: "20260101000000000000" }, "minion"],
    [{ cmd: "_minion_event", pretag: "syndic/web" }, "relay"],
    [{ cmd: "_syndic_return" }, "relay"],
  ])("that sends %j is a daemon's", (load, role) => {
    const { ask, connection } = master.requester();
    for (const each of [load, load]) ask(each);
    connection.closed();
    expect(master.seen).toEqual([`${role} web`, "proved", "proved", `left: ${PEER_CLOSED}`]);
  });

  test.each([
    { cmd: "_return", jid: "req" },
    { cmd: "_minion_event", tag: "salt/minion/other/start" },
    { cmd: "_file_list" },
  ])("that sends %j is not, whatever its name", async (load) => {
    const { ask, connection } = master.requester("salt-req/minion/web/12/0");
    ask(load);
    await master.rounds(6);
    expect([master.seen, connection.open]).toEqual([[], true]);
  });

  test("that stays idle gives its name as a hint, if that is a daemon's", async () => {
    for (const name of ["syndic/hub/12/1", "minion/web/12/0", "minion/../12/0", "clir/host/0/1"]) {
      master.requester(`salt-req/${name}`);
    }
    await master.rounds(1);
    expect(master.seen).toEqual(["perhaps relay hub", "perhaps minion web"]);
  });

  test("is closed for its silence, but not while the master does not read it", async () => {
    const [dead, unread] = [master.requester(), master.requester()];
    for (const { ask } of [dead, unread]) ask({ cmd: "_syndic_return" });
    await settled();
    master.quotas.requests.take(master.quotas.requests.bytesMax + 1);
    unread.connection.data(command("PONG"));
    await master.rounds(6);
    expect([dead.connection.closeReason, unread.connection.open]).toEqual(["nothing came for 4 pings", true]);
  });
});

describe("a subscriber", () => {
  test("on ZeroMQ may miss three pings in a row, but not four", async () => {
    const { connection, pipe } = master.subscriber();
    connection.data(SUBSCRIPTION);
    await master.rounds(4);
    expect(pipe.writes.slice(1)).toEqual(Array(4).fill(ZMTP_PING));
    connection.data(command("PONG"));
    await master.rounds(4);
    expect(connection.open).toBe(true);
    await master.rounds(1);
    expect(master.seen).toEqual(["a stranger subscribed", "ended: nothing came for 4 pings"]);
  });

  test("is shed only if the master closes it", () => {
    const [gone, cut] = [master.subscriber().connection, master.subscriber().connection];
    for (const connection of [gone, cut]) connection.data(SUBSCRIPTION);
    gone.closed();
    cut.close("it fell behind");
    expect(master.seen.slice(2)).toEqual([`ended: ${PEER_CLOSED}`, "shed: it fell behind"]);
  });

  test("on TCP is a stranger only if it cannot be identified, and is never pinged", async () => {
    const peers = ["web", ""].map((id) => ({ id, ...master.subscriber() }));
    for (const { connection, id } of peers) connection.data(introduction(id));
    await settled();
    await master.rounds(6);
    expect(master.seen).toEqual(["web subscribed", "a stranger subscribed"]);
    expect(peers.flatMap(({ pipe }) => pipe.writes)).toEqual([]);
  });

  test("that says nothing is a stranger until it does", async () => {
    const { connection } = master.subscriber();
    await master.rounds(1);
    connection.data(introduction("web"));
    await settled();
    expect(master.seen).toEqual(["a stranger subscribed", "web subscribed", "shed: it said who it is"]);
  });

  test("gets a job that named someone absent only if presence counted it before", () => {
    const [early, uncounted, late] = [master.subscriber(), master.subscriber(), master.subscriber()];
    early.connection.data(SUBSCRIPTION);
    uncounted.connection.data(introduction("web").subarray(0, 5));
    const subscribedBy = master.clock.steady();
    master.clock.pass(1);
    late.connection.data(SUBSCRIPTION);
    master.subscribers.send(Buffer.from("the job"), { ids: undefined, subscribedBy });
    master.clock.turns();
    expect([early, uncounted, late].map(({ pipe }) => pipe.written.includes("the job"))).toEqual([true, false, false]);
  });
});
