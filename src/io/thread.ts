/** Calls into a worker thread. The worker's module passes one function to `serveThread`. */
import { messageOf } from "../observe/message.ts";

type Answer<Reply> = { reply: Reply } | { error: string };

declare const self: Worker;

export function serveThread<Request, Reply>(handle: (request: Request) => Reply): void {
  self.onmessage = ({ data }: MessageEvent<Request>) => {
    try {
      self.postMessage({ reply: handle(data) });
    } catch (error) {
      self.postMessage({ error: messageOf(error) });
    }
  };
}

/** The worker starts at the first call, answers in order, and is replaced if it dies. */
export class Thread<Request, Reply> {
  private worker: Worker | undefined;
  private readonly waiting: PromiseWithResolvers<Reply>[] = [];

  constructor(private readonly module: URL) {}

  call(request: Request): Promise<Reply> {
    this.worker ??= this.start();
    this.worker.postMessage(request);
    const call = Promise.withResolvers<Reply>();
    if (this.waiting.push(call) === 1) this.worker.ref();
    return call.promise;
  }

  stop(reason = "the thread was stopped"): void {
    this.worker?.terminate();
    this.worker = undefined;
    for (const call of this.waiting.splice(0)) call.reject(new Error(reason));
  }

  private start(): Worker {
    const worker = new Worker(this.module, { smol: true });
    worker.onerror = (event) => {
      if (this.worker === worker) this.stop(`a worker thread failed: ${event.message}`);
    };
    worker.addEventListener("close", () => {
      if (this.worker === worker) this.stop("a worker thread ended");
    });
    worker.onmessage = ({ data }: MessageEvent<Answer<Reply>>) => {
      if (this.worker !== worker) return;
      const call = this.waiting.shift();
      if (this.waiting.length === 0) worker.unref();
      if ("error" in data) call?.reject(new Error(data.error));
      else call?.resolve(data.reply);
    };
    return worker;
  }
}
