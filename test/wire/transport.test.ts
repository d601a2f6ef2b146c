import { describe, expect, test } from "bun:test";
import { Inbox } from "../../src/wire/inbox.ts";
import {
  detectTransport,
  encodePublish,
  envelopeOfPublish,
  type Message,
  openCodec,
  requestRoute,
  type Transport,
} from "../../src/wire/transport.ts";
import type { SocketType } from "../../src/wire/zmtp.ts";
import { decoderContract, expectRefusal, feed, hex, join, type Open } from "./feed.ts";
import { smallMap, str } from "./values.ts";
import { opening } from "./zmtp-bytes.ts";

const envelope = smallMap(["enc", str("aes")], ["load", hex("a3 ff c1 80")]);

function as(transport: Transport, type: SocketType): Open<Message> {
  return (inbox) => {
    const codec = openCodec(transport, type, inbox, 100, () => {});
    return () => codec.next();
  };
}

test("the first byte tells the transport", () => {
  const detect = (first: string) => {
    const inbox = new Inbox();
    inbox.push(hex(first));
    return detectTransport(inbox);
  };
  expect([detect("ff"), detect("82")]).toEqual(["zeromq", "tcp"]);
  expectRefusal(() => detect("47"), "neither");
});

describe.each<[Transport, Buffer, Buffer]>([
  ["zeromq", hex(""), hex("01 00 00")],
  ["tcp", smallMap(["mid", str("7")]), hex("82 a4")],
])("requests over %s", (transport, route, unfinished) => {
  const sent: Buffer[] = [];
  const client = openCodec(transport, "REQ", new Inbox(), 100, (bytes) => sent.push(bytes));
  const request = client.encode(requestRoute(transport, "7"), envelope);
  const message = { route: [route], body: envelope };
  decoderContract(as(transport, "ROUTER"), join(...sent, request, request), [message, message], unfinished);

  test("only ZeroMQ waits for a handshake", () => {
    expect(client.ready).toBe(transport === "tcp");
  });

  test("the limit reaches the decoder", () => {
    const large = client.encode([route], join(hex("c4 64"), Buffer.alloc(100)));
    expectRefusal(() => feed(as(transport, "ROUTER"), ...sent, large), "limit of 100 bytes");
  });
});

describe("publishes", () => {
  test("on ZeroMQ only a filtering subscriber gets a topic", () => {
    const forms = [encodePublish("zeromq", envelope), encodePublish("zeromq-filtered", envelope)];
    const { messages } = feed(as("zeromq", "SUB"), opening("PUB"), ...forms);
    expect(messages.map(({ route }) => route)).toEqual([[], [join("broadcast")]]);
    expect(messages.map(envelopeOfPublish)).toEqual([envelope, envelope]);
  });

  test("on TCP the envelope goes out as bytes, and is read as bytes or as a map", () => {
    const framed = (body: Buffer) => smallMap(["head", hex("80")], ["body", body]);
    const asBytes = framed(join(hex("c6 000000"), Buffer.of(envelope.length), envelope));
    expect(encodePublish("tcp", envelope)).toEqual(asBytes);
    expect(feed(as("tcp", "SUB"), asBytes, framed(envelope)).messages.map(envelopeOfPublish)).toEqual([
      envelope,
      envelope,
    ]);
  });
});
