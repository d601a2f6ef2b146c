/** A queue in which kinds take turns, each with a limit of its own, so that a crowd of one kind delays no other. */
import { ENTRY_BYTES } from "../../flow/budget.ts";

export interface Queued {
  kind: string;
  args: Buffer;
}

export class FairQueue<Task extends Queued> {
  /** The kind whose turn is next comes first. */
  private readonly lines = new Map<string, { tasks: Set<Task>; bytes: number }>();

  constructor(private readonly kindBytesMax: number) {}

  get lengths(): Record<string, number> {
    return Object.fromEntries(this.lines.entries().map(([kind, { tasks }]) => [kind, tasks.size]));
  }

  get all(): Task[] {
    return [...this.lines.values()].flatMap(({ tasks }) => [...tasks]);
  }

  hasRoomFor(kind: string): boolean {
    return (this.lines.get(kind)?.bytes ?? 0) < this.kindBytesMax;
  }

  push(task: Task): void {
    const line = this.lines.getOrInsertComputed(task.kind, () => ({ tasks: new Set(), bytes: 0 }));
    line.tasks.add(task);
    line.bytes += ENTRY_BYTES + task.args.length;
  }

  /** The task whose turn it is, among the kinds that may go. */
  next(mayGo: (kind: string) => boolean): Task | undefined {
    for (const [kind, { tasks }] of this.lines) if (mayGo(kind)) return tasks.values().next().value;
    return undefined;
  }

  /** Its kind goes to the back. False if it was not waiting. */
  remove(task: Task): boolean {
    const line = this.lines.get(task.kind);
    if (!line?.tasks.delete(task)) return false;
    line.bytes -= ENTRY_BYTES + task.args.length;
    this.lines.delete(task.kind);
    if (line.tasks.size > 0) this.lines.set(task.kind, line);
    return true;
  }
}
