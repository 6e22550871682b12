// An explorer makes many calls that are wrong. How a build words its refusal of one is no behaviour to keep.
import { partsOf, type Sample, TREE_OBSERVABLES } from "./observation.js";

/** It has failed with a status and a complaint. A crash is no refusal, nor is a silent answer of "no". */
export function isRefusal({ seen, succeeded }: Sample): boolean {
  const valuesOf = (name: string): unknown[] =>
    [...seen].flatMap(([key, value]) => (key.startsWith(name) ? value : []));
  return (
    !succeeded && valuesOf("exit ").every((status) => typeof status === "number") && valuesOf("stderr ").length > 0
  );
}

/** With its own tree, and the other's statuses and output. */
export function withWordsOf(other: Sample, sample: Sample): Sample {
  const isOfTree = ([key]: [string, unknown]): boolean => TREE_OBSERVABLES.has(partsOf(key).observable);
  const words = [...other.seen].filter((fact) => !isOfTree(fact));
  return { ...sample, seen: new Map([...words, ...[...sample.seen].filter(isOfTree)]) };
}
