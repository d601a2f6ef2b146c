/** The peer's fault, as opposed to ours. It costs the peer its connection and nothing more. */
export class PeerError extends Error {
  override readonly name = "PeerError";
}
