import type { Io, Pipe, PipeEvents } from "../../src/io/io.ts";

/** What a process holds, as `lsof` and `ps` would list it, and its timers. */
export class Resources {
  readonly io: Io;
  private readonly held = new Set<{ what: string }>();

  constructor(io: Io) {
    const { clock, files, network, processes } = io;
    this.io = {
      ...io,
      clock: {
        ...clock,
        after: (ms, run) => {
          const release = this.hold(`a timer of ${Math.round(ms)} ms`);
          const cancel = clock.after(ms, both(release, run));
          return both(release, cancel);
        },
      },
      files: { ...files, watch: (path, changed) => both(this.hold(`a watch on ${path}`), files.watch(path, changed)) },
      network: {
        listen: (address, accept) => {
          const listener = network.listen(address, (pipe) => this.attach(pipe, accept));
          return { close: both(this.hold(`a listener on ${JSON.stringify(address)}`), () => listener.close()) };
        },
        connect: (address, attach) => network.connect(address, (pipe) => this.attach(pipe, attach)),
      },
      processes: { shell: (shell) => processes.shell(shell).finally(this.hold(`the child "${shell.command}"`)) },
    };
  }

  list(): string[] {
    return [...this.held].map(({ what }) => what);
  }

  /** Returns what lets it go. */
  hold(what: string): () => void {
    const resource = { what };
    this.held.add(resource);
    return () => void this.held.delete(resource);
  }

  /** Every socket ends with its `close`, whichever side began it. */
  private attach<Events extends PipeEvents>(pipe: Pipe, attach: (pipe: Pipe) => Events): Events {
    pipe.close = both(this.hold(`a socket to ${pipe.remote}`), pipe.close.bind(pipe));
    return attach(pipe);
  }
}

const both = (first: () => void, second: () => void) => (): void => {
  first();
  second();
};
