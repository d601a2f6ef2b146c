import type { TCPSocketListener } from "bun";

export const LOOPBACK = "127.0.0.1";

// Below the ephemeral range, so no outgoing connection takes a port while its daemon is down.
const PORT_FIRST = 12_000;
const PORT_PAIRS = 9_000;
const TRIES_MAX = 200;

const claims: TCPSocketListener[] = [];

function tryListening(port: number): TCPSocketListener | undefined {
  try {
    return Bun.listen({ hostname: LOOPBACK, port, exclusive: true, socket: { data() {} } });
  } catch {
    return undefined;
  }
}

/** An unused even port. Listening on its odd neighbour until exit keeps concurrent runs away from it. */
export function freePort(): number {
  for (let tries = 0; tries < TRIES_MAX; tries++) {
    const port = PORT_FIRST + 2 * Math.floor(Math.random() * PORT_PAIRS);
    const claim = tryListening(port + 1);
    if (!claim) continue;
    const probe = tryListening(port);
    if (probe) {
      probe.stop(true);
      claim.unref();
      claims.push(claim);
      return port;
    }
    claim.stop(true);
  }
  throw new Error(`No free port in ${TRIES_MAX} tries`);
}

/** Whether something accepts connections on a loopback port, or on the Unix socket at a path. */
export async function isListening(address: number | string): Promise<boolean> {
  const socket = { data() {} };
  try {
    const connection = await (typeof address === "number"
      ? Bun.connect({ hostname: LOOPBACK, port: address, socket })
      : Bun.connect({ unix: address, socket }));
    connection.end();
    return true;
  } catch {
    return false;
  }
}
