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
