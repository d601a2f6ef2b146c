/** A stock master never recovers from thousands of first sign-ins at once. Reconnects are not paced. */
const AT_ONCE = 32;

/** Works through the items a few at a time, and starts on no more than `perSecond` of them in a second. */
export async function inTurn<Item>(
  items: readonly Item[],
  work: (item: Item) => Promise<void>,
  perSecond = Number.POSITIVE_INFINITY,
): Promise<void> {
  const waiting = items.values();
  let nextAtMs = 0;
  const takeTurns = async (): Promise<void> => {
    for (const item of waiting) {
      const waitMs = Math.max(0, nextAtMs - performance.now());
      nextAtMs = performance.now() + waitMs + 1000 / perSecond;
      if (waitMs >= 1) await Bun.sleep(waitMs);
      await work(item);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, takeTurns));
}
