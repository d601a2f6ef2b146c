/** Later signals are absorbed: a terminal and a parent process may each send one, and stopping has its own time limit. */
export function untilSignalled(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => resolve());
  });
}
