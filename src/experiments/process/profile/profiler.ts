import { readlinkSync } from "node:fs";
import { boundImplementations, FunctionNames } from "../symbols/function-names.js";
import { ModuleMap, type Place } from "../symbols/modules.js";
import { BREAKPOINT_SLOTS } from "../tracer/thread.js";
import type { Tracee } from "../tracer/tracee.js";
import type { LoggedTarget } from "./call-log.js";
import { OpWatcher } from "./op-watcher.js";
import type { Profile, Scope } from "./profile.js";
import { resolveScope } from "./resolve-scope.js";
import { toTargetProfile } from "./target-profile.js";

export interface Pass {
  profile: Profile;
  /** False while some targets wait for another pass, for want of breakpoints. */
  isLast: boolean;
}

/**
 * Profiles a process from start to end, for as many targets as fit after the first `targetsDone`.
 * Undefined if it ends before its first instruction. The caller judges the ending either way.
 */
export function profilePass(tracee: Tracee, scope: Scope, targetsDone: number): Pass | undefined {
  const first = tracee.start();
  if (!first) return undefined;

  const modules = new ModuleMap(tracee.pid);
  const loaded = modules.files.map(({ path, base }) => ({ path, base }));
  const paths = loaded.map(({ path }) => path);
  const resolved = resolveScope(readlinkSync(`/proc/${tracee.pid}/exe`), paths, scope);
  const names = new FunctionNames(boundImplementations(modules, tracee.memory));

  const room = BREAKPOINT_SLOTS - 1 - resolved.entries.length;
  const targets = resolved.targets.slice(targetsDone, targetsDone + room);
  const entryAddresses = resolved.entries.map((place) => modules.addressOf(place));
  const targetAddresses = targets.map(({ place }) => modules.addressOf(place));

  const watcher = new OpWatcher(tracee, entryAddresses, targetAddresses);
  const { blocks } = watcher.table;
  const places: Place[] = [];
  watcher.onNewBlocks = (): void => {
    places.push(...blocks.slice(places.length).map(({ address }) => modules.placeOf(address)));
  };
  watcher.run(first);

  const named = names.of(places).map((name, number) => ({
    ...(blocks[number] as (typeof blocks)[number]),
    place: places[number] as Place,
    function: name,
  }));
  const profile: Profile = {
    modules: loaded,
    ops: watcher.ops.map(({ address, hit }) => ({ place: modules.placeOf(address), hit })),
    isOneThread: watcher.entryThreads.size === 1,
    targets: targets.map((target, index) => {
      const logged = watcher.calls.targets.get(targetAddresses[index] as number) as LoggedTarget;
      return toTargetProfile(target, logged, named, scope, watcher.ops.length);
    }),
    marks: resolved.marks,
  };
  return { profile, isLast: targetsDone + room >= resolved.targets.length };
}
