/** Socket controls that Bun has no API for. Where the C library cannot be opened, the system's defaults stay. */
import { dlopen, ptr } from "bun:ffi";

const F_SETFD = 2;
const F_DUPFD_CLOEXEC = 1030;
const SOL_SOCKET = 1;
const SO_SNDBUF = 7;
const SO_KEEPALIVE = 9;
const SO_LINGER = 13;
const SO_PEERCRED = 17;
const IPPROTO_TCP = 6;
const TCP_KEEPIDLE = 4;
const TCP_KEEPINTVL = 5;
const TCP_KEEPCNT = 6;
const TCP_USER_TIMEOUT = 18;

function openLibc() {
  try {
    return dlopen("libc.so.6", {
      close: { args: ["i32"], returns: "i32" },
      fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
      listen: { args: ["i32", "i32"], returns: "i32" },
      setsockopt: { args: ["i32", "i32", "i32", "ptr", "u32"], returns: "i32" },
      getsockopt: { args: ["i32", "i32", "i32", "ptr", "ptr"], returns: "i32" },
    }).symbols;
  } catch {
    return undefined;
  }
}

const libc = openLibc();

function setOption(fd: number, level: number, option: number, value: number): void {
  libc?.setsockopt(fd, level, option, ptr(Int32Array.of(value)), 4);
}

export function duplicate(fd: number): number | undefined {
  const copy = libc?.fcntl(fd, F_DUPFD_CLOEXEC, 0) ?? -1;
  return copy < 0 ? undefined : copy;
}

export function setCloseOnExec(fd: number, on: boolean): void {
  libc?.fcntl(fd, F_SETFD, Number(on));
}

export function closeDescriptor(fd: number): void {
  libc?.close(fd);
}

/** Bun always listens with a backlog of 512, which a reconnecting fleet overflows. */
export function setBacklog(fd: number, backlog: number): void {
  libc?.listen(fd, backlog);
}

/** Lets a close deliver what is unsent, as it does by default. */
export function clearLinger(fd: number): void {
  libc?.setsockopt(fd, SOL_SOCKET, SO_LINGER, ptr(Int32Array.of(0, 0)), 8);
}

export function setSendBuffer(fd: number, bytes: number): void {
  setOption(fd, SOL_SOCKET, SO_SNDBUF, bytes);
}

/** Bun's own keepalive fixes the interval at 1 s, so a ten-second blip would drop an idle link. */
export function setKeepalive(fd: number, idleSeconds: number, intervalSeconds: number, probes: number): void {
  setOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  setOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, idleSeconds);
  setOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, intervalSeconds);
  setOption(fd, IPPROTO_TCP, TCP_KEEPCNT, probes);
}

/** Unacknowledged bytes turn keepalive off, and the kernel would then try for a quarter of an hour. */
export function setSendTimeout(fd: number, seconds: number): void {
  setOption(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
}

export function peerOf(fd: number): { pid: number; uid: number } | undefined {
  const credentials = new Uint32Array(3);
  const failed = libc?.getsockopt(fd, SOL_SOCKET, SO_PEERCRED, ptr(credentials), ptr(Uint32Array.of(12)));
  const [pid = 0, uid = 0] = credentials;
  return failed === 0 ? { pid, uid } : undefined;
}
