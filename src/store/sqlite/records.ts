import { picking } from "../../wire/picking.ts";
import type { RecordsRead, StoredRecord, StoreReads, StoreWrites } from "../store.ts";
import { type Ledger, pageEnd } from "./ledger.ts";

type RecordCalls = Pick<StoreWrites, "putRecords" | "removeRecords"> & Pick<StoreReads, "records" | "recordsAfter">;

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export function recordCalls(ledger: Ledger): RecordCalls {
  return {
    putRecords(kind, records) {
      // An equal value is left alone, since most minions send the same grains again and again.
      const upsert = "INSERT INTO records VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3 WHERE value != ?3";
      for (const [name, value] of records) {
        if (value) ledger.run(upsert, kind, name, value);
        else ledger.run("DELETE FROM records WHERE kind = ? AND name = ?", kind, name);
      }
    },

    removeRecords(kind) {
      ledger.run("DELETE FROM records WHERE kind = ?", kind);
    },

    records(kind, names, limits, fields): RecordsRead {
      const records: StoredRecord[] = [];
      const pick = fields && picking(fields);
      let read = 0;
      let bytes = 0;
      for (const name of names.slice(0, limits.items)) {
        const row = ledger.row<{ value: Uint8Array }>(
          "SELECT value FROM records WHERE kind = ? AND name = ?",
          kind,
          name,
        );
        if (row) records.push([name, pick ? pick(asBuffer(row.value)) : asBuffer(row.value)]);
        read++;
        bytes += row?.value.length ?? 0;
        if (bytes >= limits.bytes) break;
      }
      return { records, read };
    },

    recordsAfter(kind, after, limits) {
      const later = "FROM records WHERE kind = ? AND name > ?";
      const sizes = ledger.sizes<{ name: string; bytes: number }>(
        `SELECT name, length(value) AS bytes ${later} ORDER BY name LIMIT ?`,
        limits,
        kind,
        after,
      );
      const last = pageEnd(sizes, limits)?.name ?? after;
      return ledger
        .rows<{ name: string; value: Buffer }>(
          `SELECT name, value ${later} AND name <= ? ORDER BY name`,
          kind,
          after,
          last,
        )
        .map(({ name, value }) => [name, value]);
    },
  };
}
