import type { Place } from "../symbols/modules.js";
import type { Critical } from "../x86/critical.js";

/** Which instructions can take a fault. It is all that the tracer knows of a program. */
export interface Scope {
  /** Called once for each op. */
  entry: string;
  /** A call counts only on the thread of an op, while the op lasts. */
  targets: string[];
  /** Regular expressions. A callee counts if its name matches one, or its module's file name matches the other. */
  callees: { functions: string; modules: string };
  /** Functions by which runs are shortened. */
  marks?: Marks<string>;
}

export interface Marks<T> {
  /** Called once as the program starts each unit of work. A run ends some calls after its fault. */
  milestone?: T;
  /** A check that returns nothing. It is skipped until shortly before the fault, as the profile has passed it. */
  bypass?: T;
}

/** The `hit`-th time that execution reaches a place, counting from 1. */
export interface Waypoint {
  place: Place;
  hit: number;
}

export interface CriticalInstruction extends Critical {
  place: Place;
  function: string;
}

export interface Call {
  /** Counted from the start of the op. */
  hit: number;
  /** An index into `paths`. */
  path: number;
}

/** Every call of one target function that executes a critical instruction. */
export interface TargetProfile {
  name: string;
  place: Place;
  instructions: CriticalInstruction[];
  /** Indexes into `instructions`, in the order of execution. Calls that run alike share a path. */
  paths: number[][];
  /** By op. */
  calls: Call[][];
}

/** What one fault-free run did. */
export interface Profile {
  modules: { path: string; base: number }[];
  /** Hits are counted from the start of the program, over all threads. */
  ops: Waypoint[];
  /** Whether one thread made every call of the entry function. */
  isOneThread: boolean;
  targets: TargetProfile[];
  marks: Marks<Place[]>;
}
