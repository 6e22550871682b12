// What a store gives its readers: unions, in which `kind` tells the type of all the rest.
import type * as z from "zod";
import { FACETS, type Facets, HEADER, type Header, type Seed } from "./campaign.js";
import { DIFF, RSYNC } from "./differential.js";
import { INJECT } from "./inject.js";
import { KERNEL } from "./kernel.js";
import { ROCKSDB } from "./rocksdb.js";
import { SchemaError, validated } from "./validate.js";

const SCHEMAS = { inject: INJECT, rocksdb: ROCKSDB, kernel: KERNEL, diff: DIFF, rsync: RSYNC };

export type KindName = keyof typeof SCHEMAS;
type Part<K extends KindName, Name extends keyof typeof INJECT> = z.infer<(typeof SCHEMAS)[K][Name]>;

export type StoredHeader<Kinds extends KindName = KindName> = {
  [K in Kinds]: Omit<Header, "kind" | "spec" | "baseline"> & {
    kind: K;
    spec: Part<K, "spec">;
    baseline: Part<K, "baseline">;
  };
}[Kinds];

/** Without its plan and facets, which can be most of a run. */
export type StoredRun<Kinds extends KindName = KindName> = {
  [K in Kinds]: { kind: K; index: number; seed: Seed; outcome: string; record: Part<K, "record"> };
}[Kinds];

export type StoredRunWithPlan = {
  [K in KindName]: StoredRun<K> & { plan: Part<K, "plan">; facets: Facets };
}[KindName];

/** Of a header, a run or a summary. */
export function comparesBuilds<T extends { kind: string }>(of: T): of is T & { kind: "diff" | "rsync" } {
  return of.kind === "diff" || of.kind === "rsync";
}

export function isRegression(run: StoredRun): boolean {
  return comparesBuilds(run) && run.record.regression;
}

function isKnown(kind: string): kind is KindName {
  return Object.hasOwn(SCHEMAS, kind);
}

function assertPart(kind: KindName, name: keyof typeof INJECT, value: unknown): void {
  validated<unknown>(SCHEMAS[kind][name], value, name);
}

// TypeScript cannot follow that a schema which was looked up by `kind` gives the type for that kind, hence the casts.

export function parseHeader(value: unknown): StoredHeader {
  const header = validated(HEADER, value, "header");
  const { kind } = header;
  if (!isKnown(kind)) throw new Error(`this upset has no campaigns of the kind "${kind}". Upgrade upset.`);
  assertPart(kind, "spec", header.spec);
  assertPart(kind, "baseline", header.baseline);
  return header as StoredHeader;
}

interface UncheckedRun {
  index: number;
  seed: Seed;
  outcome: string;
  record: unknown;
}

/** Where a user's oracle gives `null` or `false` for a detail, a store can hold that. */
function withoutBlankDetail(record: unknown): unknown {
  const isBlank = typeof record === "object" && record !== null && "detail" in record && !record.detail;
  return isBlank ? { ...record, detail: undefined } : record;
}

export function parseRun({ kind, outcomes }: StoredHeader, { index, seed, outcome, record }: UncheckedRun): StoredRun {
  if (!outcomes.includes(outcome)) throw new SchemaError(`outcome: expected one of ${outcomes.join(", ")}`);
  assertPart(kind, "record", kind === "inject" ? withoutBlankDetail(record) : record);
  return { kind, index, seed, outcome, record } as StoredRun;
}

export function parseRunWithPlan(
  header: StoredHeader,
  run: UncheckedRun & { plan: unknown; facets: unknown },
): StoredRunWithPlan {
  assertPart(header.kind, "plan", run.plan);
  const facets = validated(FACETS, run.facets, "facets");
  return { ...parseRun(header, run), plan: run.plan, facets } as StoredRunWithPlan;
}
