import { existsSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import type Database from "better-sqlite3";
import type * as z from "zod";
import { HostError, messageOf, UsageError } from "../host/errors.js";
import type { Facets, Finding, Header } from "../schemas/campaign.js";
import { FACETS, FINDINGS } from "../schemas/campaign.js";
import {
  parseHeader,
  parseRun,
  parseRunWithPlan,
  type StoredHeader,
  type StoredRun,
  type StoredRunWithPlan,
} from "../schemas/kinds.js";
import { SchemaError, validated } from "../schemas/validate.js";
import type { PlannedRun, Profiled, Shapes } from "./experiment.js";
import { STORE_FILE } from "./folder.js";
import { seedOfRun } from "./seeds.js";
import { WHOLE } from "./shard.js";
import { ATTACHMENTS, closeFile, createFile, openFileToRead, openFileToWrite, parseJson } from "./store-file.js";

const MOST_KNOWN_FACETS = 10_000;

export interface SpreadRow {
  facet: string;
  value: string;
  outcome: string;
  count: number;
}

export type FacetedRun = StoredRun & { facets: Facets; schedule: string | undefined };

interface RunRow {
  run: number;
  outcome: string;
  plan: string;
  record: string;
  facets: string;
}

/** What no reader would accept is never written. */
function checkedForWriting<R>(what: string, check: () => R): R {
  try {
    return check();
  } catch (error) {
    throw error instanceof SchemaError ? new HostError(`${what} cannot be stored: ${error.message}`) : error;
  }
}

/** The record of a campaign, from which everything else is derived. It gives only what its kind's schemas accept. */
export class Store implements Disposable {
  /** Only `endAt` and `markInexact` change it. */
  readonly header: StoredHeader;
  readonly #db: Database.Database;
  readonly #statements = new Map<string, Database.Statement>();

  private constructor(db: Database.Database, header: StoredHeader) {
    this.#db = db;
    this.header = header;
  }

  /** A store with no runs. */
  static writeFile(path: string, header: Header, profiles: Iterable<[string, Profiled<Shapes>]>): void {
    const checked = checkedForWriting("the campaign", () => parseHeader(header));
    createFile(path, header, (db) => {
      const store = new Store(db, checked);
      for (const [key, profiled] of profiles) store.addProfile(key, profiled);
    });
  }

  static create(dir: string, header: Header, profiles: Iterable<[string, Profiled<Shapes>]> = []): Store {
    Store.writeFile(join(dir, STORE_FILE), header, profiles);
    return Store.openToWrite(dir);
  }

  static openToRead(dir: string): Store {
    const path = join(dir, STORE_FILE);
    if (!existsSync(path)) throw new UsageError(`${dir} holds no campaign: there is no ${STORE_FILE} in it`);
    return Store.openFile(path);
  }

  static openFile(path: string): Store {
    const { db, header } = openFileToRead(path);
    return new Store(db, header);
  }

  static headerOf(dir: string): StoredHeader {
    using store = Store.openToRead(dir);
    return store.header;
  }

  /** Reads all of the store, and throws if any of it is damaged. */
  static checkedHeaderOf(dir: string): StoredHeader {
    using store = Store.openToRead(dir);
    for (const blob of store.#statement("SELECT gzipped_json FROM profiles").pluck().iterate()) store.#unzipped(blob);
    for (const row of store.#statement("SELECT * FROM runs").iterate()) store.#decode(row as RunRow);
    store.findings();
    return store.header;
  }

  /** Reads it first, so that a store this version cannot use is left untouched. */
  static openToWrite(dir: string): Store {
    const header = Store.checkedHeaderOf(dir);
    return new Store(openFileToWrite(join(dir, STORE_FILE)), header);
  }

  /** Fixes the size of a campaign whose time is up. */
  endAt(runs: number): void {
    this.#changeHeader({ runs, timelimitSeconds: undefined });
  }

  markInexact(why: string): void {
    this.#changeHeader({ repeatable: false, whyInexact: why });
  }

  #changeHeader(change: Partial<Header>): void {
    Object.assign(this.header, change);
    this.#statement("UPDATE campaign SET header = ?").run(JSON.stringify(this.header));
  }

  addRun({ index, outcome, plan, record, facets }: Omit<PlannedRun, "seed">): void {
    const run = { index, seed: seedOfRun(this.header.baseSeed, index), outcome, plan, record, facets };
    checkedForWriting(`run ${index}`, () => parseRunWithPlan(this.header, run));
    const columns = [plan, record, facets].map((value) => JSON.stringify(value));
    this.#statement("INSERT INTO runs VALUES (?, ?, ?, ?, ?)").run(index, outcome, ...columns);
  }

  inOneCommit<R>(write: () => R): R {
    return this.#db.transaction(write)();
  }

  hasRun(index: number): boolean {
    return this.#statement("SELECT 1 FROM runs WHERE run = ?").get(index) !== undefined;
  }

  run(index: number): StoredRunWithPlan | undefined {
    const row = this.#statement("SELECT * FROM runs WHERE run = ?").get(index) as RunRow | undefined;
    return row && this.#decode(row);
  }

  /** In index order, up to but not including `end`. */
  *runs(end = this.header.runs): Generator<StoredRunWithPlan> {
    for (const row of this.#db.prepare("SELECT * FROM runs WHERE run < ? ORDER BY run").iterate(end)) {
      yield this.#decode(row as RunRow);
    }
  }

  /** The same without plans and facets, which can be most of a run. */
  *records(end = this.header.runs): Generator<StoredRun> {
    const rows = this.#db.prepare("SELECT run, outcome, record FROM runs WHERE run < ? ORDER BY run").iterate(end);
    for (const row of rows) yield this.#record(row as RunRow);
  }

  /** Every record, with its facets and what a report needs of its plan. */
  *facetedRecords(): Generator<FacetedRun> {
    const { header } = this;
    const hasSchedules = header.kind === "inject" && (header.baseline.schedules?.length ?? 0) > 1;
    const schedule = hasSchedules ? "CAST(plan ->> 'schedule' AS TEXT)" : "NULL";
    const sql = `SELECT run, outcome, record, facets, ${schedule} FROM runs WHERE run < ? ORDER BY run`;
    const rows = this.#db.prepare(sql).raw().iterate(header.runs) as Iterable<
      [number, string, string, string, string?]
    >;
    // Most runs have the same facets as many others.
    const known = new Map<string, Facets>();
    for (const [run, outcome, record, text, scheduled] of rows) {
      const facets = known.get(text) ?? this.#read(`run ${run}`, () => validated(FACETS, parseJson(text), "facets"));
      if (known.size < MOST_KNOWN_FACETS) known.set(text, facets);
      yield Object.assign(this.#record({ run, outcome, record }), { facets, schedule: scheduled ?? undefined });
    }
  }

  runCount(): number {
    return this.#statement("SELECT count(*) FROM runs").pluck().get() as number;
  }

  /** Copies what another store has and this one lacks. Gives the number of runs among that. */
  absorb(other: Store): number {
    const copy = (table: string, columns: number): number => {
      const insert = this.#db.prepare(`INSERT OR IGNORE INTO ${table} VALUES (${Array(columns).fill("?")})`);
      let copied = 0;
      for (const row of other.#db.prepare(`SELECT * FROM ${table}`).raw().iterate()) copied += insert.run(row).changes;
      return copied;
    };
    return this.inOneCommit(() => {
      this.#db.exec(ATTACHMENTS);
      if (other.#hasAttachments()) copy("attachments", 2);
      copy("profiles", 2);
      return copy("runs", 5);
    });
  }

  /** -1 if there is no run. */
  lastIndex(): number {
    return this.#statement("SELECT coalesce(max(run), -1) FROM runs").pluck().get() as number;
  }

  /** The first index that should have a run and has none. It is past the end if none is missing. */
  firstMissing(): number {
    const { number, of } = this.header.shard ?? WHOLE;
    if (!this.hasRun(number - 1)) return number - 1;
    const sql = "SELECT run + @of FROM runs WHERE run + @of NOT IN (SELECT run FROM runs) ORDER BY run LIMIT 1";
    return this.#statement(sql).pluck().get({ of }) as number;
  }

  /** Every outcome is present, zeros too. */
  counts(end = this.header.runs): Record<string, number> {
    const sql = "SELECT outcome, count(*) FROM runs WHERE run < ? GROUP BY outcome";
    const counted = this.#statement(sql).raw().all(end) as [string, number][];
    return Object.fromEntries([...this.header.outcomes.map((outcome) => [outcome, 0]), ...counted]);
  }

  spread(end: number): SpreadRow[] {
    const sql = `
      SELECT facet.key AS facet, facet.value AS value, outcome, count(*) AS count
      FROM runs, json_each(runs.facets) AS facet WHERE run < ? GROUP BY 1, 2, 3`;
    return this.#statement(sql).all(end) as SpreadRow[];
  }

  profile<T extends Shapes>(key: string): Profiled<T> | undefined {
    const stored = this.#statement("SELECT gzipped_json FROM profiles WHERE key = ?").pluck().get(key);
    return stored === undefined ? undefined : JSON.parse(this.#unzipped(stored).toString());
  }

  *profiles(): Generator<[string, Profiled<Shapes>]> {
    for (const key of this.#statement("SELECT key FROM profiles").pluck().all() as string[]) {
      yield [key, this.profile(key) as Profiled<Shapes>];
    }
  }

  /** The first for a key stands. */
  addProfile<T extends Shapes>(key: string, profiled: Profiled<T>): void {
    const gzipped = gzipSync(JSON.stringify(profiled), { level: 1 });
    this.#statement("INSERT OR IGNORE INTO profiles VALUES (?, ?)").run(key, gzipped);
  }

  /** Undefined until the campaign is complete. */
  findings(): Finding[] | undefined {
    const stored = this.#statement("SELECT findings FROM campaign").pluck().get() as string | null;
    if (stored === null) return undefined;
    return this.#read("its list of findings", () => validated(FINDINGS, parseJson(stored), "findings"));
  }

  setFindings(findings: readonly Finding[]): void {
    this.#statement("UPDATE campaign SET findings = ?").run(JSON.stringify(findings));
  }

  /** Keeps something that the report shows and no run holds, such as a source file. */
  attach(name: string, data: string | Uint8Array): void {
    this.#db.exec(ATTACHMENTS);
    this.#statement("INSERT OR REPLACE INTO attachments VALUES (?, ?)").run(name, gzipSync(data));
  }

  attachment(name: string): Buffer | undefined {
    if (!this.#hasAttachments()) return undefined;
    const stored = this.#statement("SELECT gzipped FROM attachments WHERE name = ?").pluck().get(name);
    return stored === undefined ? undefined : this.#unzipped(stored);
  }

  attachmentNames(prefix: string): string[] {
    const sql = "SELECT name FROM attachments WHERE substr(name, 1, length(@prefix)) = @prefix";
    return this.#hasAttachments() ? (this.#statement(sql).pluck().all({ prefix }) as string[]) : [];
  }

  attachedJson<T>(name: string, schema: z.ZodType<T, T>): T | undefined {
    const data = this.attachment(name);
    return data && this.#read(`the attachment ${name}`, () => validated(schema, parseJson(String(data)), "listing"));
  }

  #read<R>(what: string, parse: () => R): R {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof SchemaError)) throw error;
      throw new UsageError(`cannot read ${this.#db.name}: ${what} is damaged: ${error.message}`);
    }
  }

  #unzipped(blob: unknown): Buffer {
    try {
      return gunzipSync(blob as Buffer);
    } catch (error) {
      throw new UsageError(`cannot read ${this.#db.name}: it is damaged: ${messageOf(error)}`);
    }
  }

  #hasAttachments(): boolean {
    return this.#statement("SELECT 1 FROM sqlite_schema WHERE name = 'attachments'").get() !== undefined;
  }

  #statement(sql: string): Database.Statement {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #record({ run, outcome, record }: Omit<RunRow, "plan" | "facets">): StoredRun {
    const seed = seedOfRun(this.header.baseSeed, run);
    return this.#read(`run ${run}`, () =>
      parseRun(this.header, { index: run, seed, outcome, record: parseJson(record) }),
    );
  }

  #decode({ run, outcome, plan, record, facets }: RunRow): StoredRunWithPlan {
    const seed = seedOfRun(this.header.baseSeed, run);
    return this.#read(`run ${run}`, () => {
      const columns = { plan: parseJson(plan), record: parseJson(record), facets: parseJson(facets) };
      return parseRunWithPlan(this.header, { index: run, seed, outcome, ...columns });
    });
  }

  [Symbol.dispose](): void {
    closeFile(this.#db);
  }
}
