/** The stored format. Its version is SQLite's `user_version`: the number of migrations that have run. */
import type { Database } from "bun:sqlite";

/** "Brin", which marks the file as ours. */
const APPLICATION_ID = 0x4272696e;

/** Append only: a released migration never changes. */
const MIGRATIONS = [
  `
  CREATE TABLE named_values (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE cursors (name TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

  -- Names that lead to one Brine store share an id. parted is the id that a name had before it left its fellows.
  CREATE TABLE upstreams (name TEXT PRIMARY KEY, id INTEGER NOT NULL, store TEXT, parted INTEGER) WITHOUT ROWID;

  -- identity is null for a job known only from its returns. whole is 0 once its payloads were dropped.
  CREATE TABLE jobs (
    seq INTEGER PRIMARY KEY, jid TEXT NOT NULL UNIQUE, identity TEXT,
    created INTEGER NOT NULL, touched INTEGER NOT NULL, deadline INTEGER NOT NULL, whole INTEGER NOT NULL, load BLOB
  );
  CREATE INDEX jobs_by_identity ON jobs (identity) WHERE identity IS NOT NULL;
  CREATE INDEX jobs_whole ON jobs (seq) WHERE whole;

  -- Where a job's returns go. asked is 0 if the job began here or below, so the upstream has no record of it.
  CREATE TABLE routes (
    job INTEGER NOT NULL, upstream INTEGER NOT NULL, jid TEXT NOT NULL, asked INTEGER NOT NULL,
    PRIMARY KEY (job, upstream)
  ) WITHOUT ROWID;

  CREATE TABLE publishes (
    seq INTEGER PRIMARY KEY, job INTEGER NOT NULL, target TEXT NOT NULL,
    deadline INTEGER NOT NULL, load BLOB, UNIQUE (job, target)
  );
  CREATE INDEX publishes_by_deadline ON publishes (deadline);
  CREATE TABLE forecasts (
    seq INTEGER PRIMARY KEY, job INTEGER NOT NULL, digest TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (job, digest)
  );
  CREATE TABLE returns (
    seq INTEGER PRIMARY KEY, job INTEGER NOT NULL, minion TEXT NOT NULL, body BLOB, UNIQUE (job, minion)
  );

  -- A return's bytes stay in "returns", and ret points to them. Other items have a body.
  CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY, upstream INTEGER NOT NULL, lane INTEGER NOT NULL, bytes INTEGER NOT NULL,
    refusals INTEGER NOT NULL DEFAULT 0, job INTEGER, ret INTEGER, body BLOB
  );
  CREATE INDEX outbox_by_lane ON outbox (upstream, lane);
  CREATE INDEX outbox_by_job ON outbox (job) WHERE job IS NOT NULL;
  `,
  `
  -- Whom a publish is for. Null, from format 1, means everyone.
  ALTER TABLE publishes ADD COLUMN plan BLOB;
  ALTER TABLE outbox ADD COLUMN added INTEGER;

  CREATE TABLE records (kind TEXT NOT NULL, name TEXT NOT NULL, value BLOB NOT NULL, UNIQUE (kind, name));
  `,
  `
  -- What the body expands to, if it is not stored as it came. See wire/compact.ts.
  ALTER TABLE returns ADD COLUMN size INTEGER;
  -- A return's body may now be text: the handle of one of these. job is null while it is loose.
  CREATE TABLE large_bodies (handle TEXT PRIMARY KEY, job INTEGER) WITHOUT ROWID;
  CREATE INDEX large_bodies_by_job ON large_bodies (job);
  CREATE TABLE parts (body TEXT NOT NULL, at INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (body, at));
  `,
];

export const STORE_FORMAT = MIGRATIONS.length;

export function pragma(database: Database, name: string): number {
  return database.query(`PRAGMA ${name}`).values()[0]?.[0] as number;
}

/** Refuses a store that is not ours or is newer, before anything is written to it. */
export function prepareDatabase(database: Database, keepDelivered: boolean): void {
  // An exclusive lock keeps a second daemon out, and spares each transaction its file locks.
  database.run("PRAGMA locking_mode = EXCLUSIVE");
  const version = pragma(database, "user_version");
  if (pragma(database, "schema_version") > 0 && pragma(database, "application_id") !== APPLICATION_ID) {
    throw new Error("it is another program's database");
  }
  if (version > STORE_FORMAT) {
    throw new Error(`it has format ${version}, from a newer Brine; this one reads up to ${STORE_FORMAT}`);
  }
  database.run(`
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = ${16 * 1024 * 1024};
    PRAGMA cache_size = -2048;
    PRAGMA secure_delete = ${keepDelivered ? "OFF" : "ON"};
  `);
  if (version === STORE_FORMAT) return;
  database.transaction(() => {
    for (const migration of MIGRATIONS.slice(version)) database.run(migration);
    database.run(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${STORE_FORMAT}`);
  })();
}
