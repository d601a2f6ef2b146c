import type { Store, StoredRecord } from "./store.ts";

const PAGE = { items: 1000, bytes: 1024 * 1024 };

/** Every record of a kind, a page at a time. */
export async function* allRecords(store: Store, kind: string): AsyncGenerator<StoredRecord[]> {
  for (let after = ""; ; ) {
    const page = await store.recordsAfter(kind, after, PAGE);
    const last = page.at(-1);
    if (!last) return;
    yield page;
    after = last[0];
  }
}

export async function removeOtherRecords(store: Store, kind: string, kept: readonly string[]): Promise<void> {
  for await (const page of allRecords(store, kind)) {
    const others = page.filter(([name]) => !kept.includes(name));
    if (others.length > 0)
      await store.putRecords(
        kind,
        others.map(([name]) => [name, null]),
      );
  }
}
