// Lends libzmq's sockets to libzmq.test.ts. It runs under Node, since the addon crashes Bun. See reference.ts.
import { createInterface } from "node:readline";
import { Publisher, Request, Router, Subscriber } from "zeromq";

const KINDS = { Publisher, Request, Router, Subscriber };

let socket;

const calls = {
  open(kind, options) {
    socket?.close();
    socket = new KINDS[kind]({ linger: 0, reconnectInterval: -1, ...options });
  },
  async bind() {
    await socket.bind("tcp://127.0.0.1:*");
    return Number(new URL(socket.lastEndpoint).port);
  },
  connect: (port) => socket.connect(`tcp://127.0.0.1:${port}`),
  subscribe: (topic) => socket.subscribe(topic),
  send: (parts) => socket.send(parts.map(({ hex }) => Buffer.from(hex, "hex"))),
  receive: async () => (await socket.receive()).map((part) => ({ hex: part.toString("hex") })),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await calls[name](...args) }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
process.exit();
