import { expect, test } from "bun:test";
import { frame, NO_HEAD } from "../../src/wire/frames.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";
import { addressOf, brineMaster, brineMinion, untilPeers } from "../support/brine-hosts.ts";
import { call } from "../support/control.ts";
import { errorsOf, logged } from "../support/logged.ts";
import { RawServer } from "../support/raw-socket.ts";
import { TRANSPORTS } from "../support/releases.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { BAD_SALT_FRAMES, badZmtp, GARBAGE } from "./bad-bytes.ts";

const BAD_SIGN_IN_REPLIES = [null, {}, { load: 7 }, { load: pack({ pub_key: "no key" }), sig: "x" }].map(pack);

const ANSWERS = {
  zeromq: [
    ...Object.values(badZmtp("ROUTER")),
    ...BAD_SIGN_IN_REPLIES.map((body) => Buffer.concat([zmtpOpening("ROUTER"), zmtpMessage([Buffer.alloc(0), body])])),
  ],
  tcp: [...Object.values(BAD_SALT_FRAMES), ...BAD_SIGN_IN_REPLIES.map((body) => frame(NO_HEAD, body))],
};

describeDaemons("masters that answer with bad bytes", () => {
  for (const transport of TRANSPORTS) {
    test.concurrent(`are left and tried again, and cost a good master nothing, over ${transport}`, async () => {
      const good = await brineMaster().start();
      using servers = new DisposableStack();
      const bad = [...Object.values(GARBAGE), ...ANSWERS[transport]].map((bytes) =>
        servers.use(new RawServer((socket) => socket.send(bytes))),
      );
      const master = [...bad.map(({ port }) => ({ retPort: port })), good].map(addressOf);
      const minion = await brineMinion("minion", good, { master, transport, brine: { stall_seconds: 1 } }).start();

      for (const [index, { accepted }] of bad.entries()) {
        await until(`bad master ${index} to be tried again`, () => accepted.length > 1 && !accepted[0]?.open);
      }
      await untilPeers(good, 1);
      expect(await call(good, ["minion"], "test.ping")).toEqual({ minion: true });
      expect(logged(minion, "uplink connected")).toMatchObject([{ master: addressOf(good) }]);
      expect(errorsOf(minion)).toEqual([]);
    });
  }
});
