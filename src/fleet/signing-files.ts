/** The files in which an operator lists ids or grains for keys to be judged by. Each is read again when it changes. */
import type { Context } from "../flow/context.ts";
import type { FileStat } from "../io/io.ts";

/** File times are coarse, so a file that was read this soon after a change may have changed again unseen. */
const SAME_TIME_MS = 20;

export class SigningFiles<Parsed> {
  private readonly known = new Map<string, { version: string; parsed: Promise<Parsed> }>();

  constructor(
    private readonly context: Context,
    private readonly permissive: boolean,
    private readonly parse: (lines: string[]) => Parsed,
  ) {}

  /** Undefined for a file that is missing, or that others could have written. Throws if it cannot be read. */
  async read(path: string): Promise<Parsed | undefined> {
    const { io, warnings } = this.context;
    const stat = await io.files.stat(path);
    if (!stat) return undefined;
    if (!this.isTrusted(stat)) {
      warnings.add("ignored an autosign or autoreject file that others may write to; run chmod go-w on it", { path });
      return undefined;
    }
    const version = [stat.ino, stat.size, stat.mtimeMs, stat.ctimeMs].join();
    const known = this.known.get(path);
    if (known?.version === version) return known.parsed;
    const parsed = io.files.read(path).then((bytes) => this.parse(linesOf(bytes ?? Buffer.of())));
    if (Math.abs(io.clock.now() - stat.ctimeMs) > SAME_TIME_MS) this.known.set(path, { version, parsed });
    parsed.catch(() => this.known.delete(path));
    return parsed;
  }

  /** As in Salt, root trusts only a group that it has joined besides its own. */
  private isTrusted({ mode, gid }: FileStat): boolean {
    if (mode & 0o002) return false;
    if (!(mode & 0o020)) return true;
    const joined = gid !== process.getgid?.() && process.getgroups?.().includes(gid) === true;
    return this.permissive && (process.getuid?.() !== 0 || joined);
  }
}

/** Salt keeps blank lines, which let in any stranger who sends an empty grain. */
function linesOf(bytes: Buffer): string[] {
  const mark = bytes.toString("hex", 0, 2);
  const text = new TextDecoder(mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8").decode(bytes);
  const lines = text.split(/[\r\n]+/).map((line) => line.trim());
  return lines.filter((line) => line !== "" && !line.startsWith("#"));
}
