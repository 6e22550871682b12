// The SQLite file that holds a store: its format, and making and opening it safely.
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import Database from "better-sqlite3";
import { codeOf, messageOf, UsageError } from "../host/errors.js";
import { isLocal } from "../host/file-system.js";
import type { Header } from "../schemas/campaign.js";
import { parseHeader, type StoredHeader } from "../schemas/kinds.js";
import { SchemaError } from "../schemas/validate.js";
import { secretsOf } from "./secrets.js";

const FORMAT_VERSION = 1;
/** "upst" */
const APPLICATION_ID = 0x75707374;

/** Without a write-ahead log, a commit must wait until no one reads. */
const WAIT_FOR_READERS_MS = 3_600_000;

const SCHEMA = `
  PRAGMA application_id = ${APPLICATION_ID};
  PRAGMA user_version = ${FORMAT_VERSION};
  CREATE TABLE campaign (header TEXT NOT NULL, findings TEXT);
  CREATE TABLE profiles (key TEXT PRIMARY KEY, gzipped_json BLOB NOT NULL);
  CREATE TABLE runs (
    run INTEGER PRIMARY KEY,
    outcome TEXT NOT NULL,
    plan TEXT NOT NULL,
    record TEXT NOT NULL,
    facets TEXT NOT NULL
  );`;
/** Made when first needed. A store without it is as whole, and an upset that does not know it reads the rest. */
export const ATTACHMENTS = "CREATE TABLE IF NOT EXISTS attachments (name TEXT PRIMARY KEY, gzipped BLOB NOT NULL)";

/** The text of a SyntaxError can quote the store, and so a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new SchemaError("it is not JSON");
  }
}

function readHeader(db: Database.Database): StoredHeader {
  if (db.pragma("application_id", { simple: true }) !== APPLICATION_ID) throw new Error("it is not upset's");
  const version = Number(db.pragma("user_version", { simple: true }));
  if (version > FORMAT_VERSION) {
    throw new Error(`it has format ${version}, and this upset knows only up to ${FORMAT_VERSION}. Upgrade upset.`);
  }
  const damage = db.pragma("quick_check(1)", { simple: true });
  if (damage !== "ok") throw new Error(`it is damaged: ${damage}`);
  const sql = "SELECT run FROM runs WHERE NOT (json_valid(plan) AND json_valid(record) AND json_valid(facets))";
  const damaged = db.prepare(sql).pluck().get();
  if (damaged !== undefined) throw new Error(`run ${damaged} is damaged`);
  if (db.prepare("SELECT 1 FROM campaign WHERE findings NOT NULL AND NOT json_valid(findings)").get())
    throw new Error("its findings are damaged");
  try {
    return parseHeader(parseJson(db.prepare("SELECT header FROM campaign").pluck().get() as string));
  } catch (error) {
    throw error instanceof SchemaError ? new Error(`its header is damaged: ${error.message}`) : error;
  }
}

/** A writer that is killed in a commit leaves a rollback journal, and only a writer can play that back. */
function undoBrokenCommit(reader: Database.Database): void {
  try {
    reader.pragma("user_version");
  } catch (error) {
    if (codeOf(error) !== "SQLITE_READONLY_ROLLBACK") throw error;
    const writer = new Database(reader.name);
    try {
      writer.pragma("user_version");
    } finally {
      writer.close();
    }
  }
}

/** `fill` adds to it first. The file appears whole or not at all. */
export function createFile(path: string, header: Header, fill: (db: Database.Database) => void): void {
  const draft = `${path}.new`;
  for (const stale of [draft, `${draft}-journal`]) rmSync(stale, { force: true });
  // It keeps the values of `--env`. SQLite gives its journals the same mode.
  if (secretsOf(header).values.size > 0) writeFileSync(draft, "", { mode: 0o600 });
  const db = new Database(draft);
  try {
    db.transaction(() => {
      db.exec(SCHEMA);
      db.prepare("INSERT INTO campaign (header) VALUES (?)").run(JSON.stringify(header));
      fill(db);
    })();
  } catch (error) {
    // No one else has this file, so the lock itself has failed.
    if (!/^SQLITE_(BUSY|IOERR_(RD)?LOCK)/.test(codeOf(error) ?? "")) throw error;
    throw new UsageError(
      `the file system of ${dirname(path)} has no locks, which the store needs. ` +
        "Mount it with them (NFS needs its lock service, and Lustre the flock option), or choose a local --out.",
    );
  } finally {
    db.close();
  }
  renameSync(draft, path);
}

export function openFileToRead(path: string): { db: Database.Database; header: StoredHeader } {
  let db: Database.Database | undefined;
  try {
    db = new Database(path, { readonly: true });
    undoBrokenCommit(db);
    return { db, header: readHeader(db) };
  } catch (error) {
    db?.close();
    throw new UsageError(`cannot read ${path}: ${messageOf(error)}`);
  }
}

export function openFileToWrite(path: string): Database.Database {
  const db = new Database(path);
  if (isLocal(dirname(path))) {
    // A commit survives the death of the process without waiting for the disk. A power cut can cost the last few.
    db.pragma("journal_mode = WAL");
  } else {
    // A write-ahead log needs memory that all its users share, which two machines cannot have.
    db.pragma("journal_mode = TRUNCATE");
    db.pragma(`busy_timeout = ${WAIT_FOR_READERS_MS}`);
  }
  db.pragma("synchronous = NORMAL");
  db.pragma("cache_size = -2000");
  return db;
}

export function closeFile(db: Database.Database): void {
  try {
    // Back to a single file, which opens in a read-only folder too.
    if (!db.readonly) db.pragma("journal_mode = DELETE");
  } catch {
    // A reader or a full disk prevents it. The write-ahead log then stays, and nothing in it is lost.
  } finally {
    db.close();
  }
}
