import { type BigIntStats, mkdirSync, readdirSync, renameSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { ChangeWatch } from "./change-watch.js";
import { areSameAttributes, readAttributes, replaceAttributes } from "./file-calls.js";
import {
  contentOf,
  grant,
  hasContent,
  identityOf,
  listing,
  metadataOf,
  raw,
  restoreContent,
  restoreMetadata,
  type Snapshot,
  setMode,
  statsOf,
} from "./file-snapshot.js";

/** A deeper folder is moved to the top and cleared from there, as the kernel takes no path much longer. */
const LONGEST_PATH = 3000;
const STASH = ".stash";
/** With less, to look at all the files is as quick as to watch them. */
const LEAST_WATCHED = { files: 200, bytes: 1024 ** 2 };

/**
 * What a file's times would tell a run:
 * - `given`: nothing, as they are those that it started with;
 * - `earlier`: when it wrote before the last checkpoint, or when the file was put back;
 * - `new`: when it wrote since.
 */
export type Times = "given" | "earlier" | "new";

function stampOf({ ctimeNs, mtimeNs, size, mode, uid, gid }: BigIntStats): string {
  return `${ctimeNs} ${mtimeNs} ${size} ${mode} ${uid} ${gid}`;
}

/**
 * Takes snapshots of a folder, and puts it back in place: each file keeps its inode, as a checkpoint may hold it open
 * or know its number. A file that only other snapshots have waits in the stash.
 */
export class FolderSnapshots {
  /** How much the snapshots hold. */
  bytes = 0;
  readonly #root: string;
  readonly #stash: string;
  #hasMovedUp = false;
  #mayRemake = false;
  #watch: ChangeWatch | undefined;
  /** By identity, as are the next two. */
  readonly #known = new Map<string, Snapshot>();
  /** How each file was at the last snapshot or restoring. */
  readonly #stamps = new Map<string, { stamp: string; times: Times }>();
  readonly #moves = new Map<string, number>();

  constructor(root: string) {
    this.#root = Buffer.from(root).toString("latin1");
    this.#stash = `${this.#root}/${STASH}`;
  }

  /** Of the files with which every run starts. */
  takeStart(): Snapshot {
    mkdirSync(raw(this.#stash), { recursive: true });
    const snapshot = this.#take(this.#root, true);
    if (this.#known.size >= LEAST_WATCHED.files || this.bytes >= LEAST_WATCHED.bytes) this.#watch ??= new ChangeWatch();
    this.#watchAll(this.#root, snapshot);
    return snapshot;
  }

  /** In the course of a run. */
  take(): Snapshot {
    const snapshot = this.#take(this.#root, false);
    this.#watchAll(this.#root, snapshot);
    return snapshot;
  }

  /**
   * False if a file of the snapshot has been destroyed, which leaves the folder in no state in particular. With
   * `mayRemake`, a regular file is made anew instead, with another inode.
   */
  restore(snapshot: Snapshot, mayRemake: boolean): boolean {
    this.#mayRemake = mayRemake;
    this.#watch?.update();
    try {
      this.#clearRoot(snapshot);
      if (!this.#fill(this.#root, snapshot)) return false;
    } catch {
      return false;
    }
    this.#watch?.clear();
    return true;
  }

  /** For a file that a run can change with no sign of that, as it is never closed. */
  distrust(stats: BigIntStats): void {
    this.#watch?.markChanged(identityOf(stats));
  }

  /** But for the times that the run has set. */
  matches(snapshot: Snapshot): boolean {
    this.#watch?.update();
    return this.#matches(snapshot, this.#root);
  }

  #matches(snapshot: Snapshot, path: string): boolean {
    const stats = statsOf(path);
    if (!stats || identityOf(stats) !== snapshot.identity || stats.mode !== snapshot.stats.mode) return false;
    if (snapshot.times !== "own" && stats.mtimeNs !== snapshot.stats.mtimeNs) return false;
    if ((stats.mode & 0o400n) === 0n) return false;
    const { children } = snapshot;
    if (!children) return this.#hasContent(path, stats, snapshot);
    const isComplete = this.#namesIn(path).length === children.size;
    return isComplete && [...children].every(([name, child]) => this.#matches(child, `${path}/${name}`));
  }

  /** `path` is in Latin-1. */
  holds(path: string): boolean {
    return path === this.#root || path.startsWith(`${this.#root}/`);
  }

  timesOf(stats: BigIntStats): Times {
    const last = this.#stamps.get(identityOf(stats));
    return last?.stamp === stampOf(stats) ? last.times : "new";
  }

  /** How often entries have been put back into a folder. A position in its listing holds only while this does. */
  movesIn(folder: BigIntStats): number {
    return this.#moves.get(identityOf(folder)) ?? 0;
  }

  /** Tells which snapshots can still be restored. */
  survivors(): (snapshot: Snapshot) => boolean {
    const present = new Set<string>();
    const note = (path: string): void => {
      const stats = statsOf(path) as BigIntStats;
      present.add(identityOf(stats));
      if (!stats.isDirectory()) return;
      grant(path, stats, "read");
      for (const name of readdirSync(raw(path), "latin1")) note(`${path}/${name}`);
    };
    note(this.#root);
    const survives = ({ identity, children }: Snapshot): boolean =>
      present.has(identity) && [...(children?.values() ?? [])].every(survives);
    return survives;
  }

  /** Empties the folder, and forgets every snapshot. */
  wipe(): void {
    for (const map of [this.#known, this.#stamps, this.#moves]) map.clear();
    this.#watch?.[Symbol.dispose]();
    this.#watch = undefined;
    this.bytes = 0;
    mkdirSync(raw(this.#root), { recursive: true });
    grant(this.#root, statsOf(this.#root) as BigIntStats, "write");
    const stash = statsOf(this.#stash);
    if (stash) this.#evict(this.#stash, stash);
    this.#clearRoot(undefined);
    const root = raw(`${this.#root}\0`);
    // The others are the host's doing, such as a security label.
    replaceAttributes(
      root,
      readAttributes(root).filter(([name]) => !String(name).startsWith("user.")),
    );
  }

  #watchAll(path: string, { identity, children }: Snapshot): void {
    if (!this.#watch) return;
    this.#watch.add(identity, raw(`${path}\0`), children !== undefined);
    for (const [name, child] of children ?? []) this.#watchAll(`${path}/${name}`, child);
  }

  /** Whether it is known to be as `wanted` has it, with no look at it. That says nothing of what a folder's files hold. */
  #isUnchanged(wanted: Snapshot): boolean {
    return this.#known.get(wanted.identity) === wanted && (this.#watch?.isUnchanged(wanted.identity) ?? false);
  }

  /** Snapshots between which a file has not changed share its content. */
  #hasContent(path: string, stats: BigIntStats, wanted: Snapshot): boolean {
    const last = this.#known.get(wanted.identity);
    const isAsLast = last !== undefined && last.content === wanted.content && last.stats.size === wanted.stats.size;
    const isSure = isAsLast && last.stats.blocks === wanted.stats.blocks && this.#isUnchanged(last);
    return isSure || hasContent(path, stats, wanted);
  }

  #isStash(folder: string, name: string): boolean {
    return name === STASH && folder === this.#root;
  }

  #namesIn(folder: string): string[] {
    return readdirSync(raw(folder), "latin1").filter((name) => !this.#isStash(folder, name));
  }

  #listing(folder: string): string[] {
    return listing(folder).filter((name) => !this.#isStash(folder, name));
  }

  #take(path: string, isStart: boolean): Snapshot {
    const stats = statsOf(path) as BigIntStats;
    const identity = identityOf(stats);
    const times = isStart ? "start" : this.timesOf(stats) === "given" ? "given" : "own";
    const wasUnreadable = grant(path, stats, "read");
    const snapshot: Snapshot = { identity, stats, times, ...metadataOf(path, stats) };
    if (stats.isDirectory()) {
      snapshot.children = new Map(this.#listing(path).map((name) => [name, this.#take(`${path}/${name}`, isStart)]));
    } else if (stats.isFile()) {
      const bytes = contentOf(path, stats);
      const earlier = this.#known.get(identity)?.content;
      const hasGrown = earlier?.bytes.equals(bytes.subarray(0, earlier.bytes.length));
      this.bytes += bytes.length - (earlier && hasGrown ? earlier.bytes.length : 0);
      snapshot.content = earlier && hasGrown ? Object.assign(earlier, { bytes }) : { bytes };
    }
    if (wasUnreadable) setMode(path, stats);
    this.#known.set(identity, snapshot);
    this.#stamp(wasUnreadable ? (statsOf(path) as BigIntStats) : stats, snapshot);
    return snapshot;
  }

  /** Nothing can set the time of a file's last change back. */
  #stamp(stats: BigIntStats, { identity, times, stats: { ctimeNs } }: Snapshot): void {
    const isGiven = times === "start" || (times === "given" && stats.ctimeNs === ctimeNs);
    this.#stamps.set(identity, { stamp: stampOf(stats), times: isGiven ? "given" : "earlier" });
  }

  #clearRoot(wanted: Snapshot | undefined): void {
    do {
      this.#hasMovedUp = false;
      this.#clear(this.#root, statsOf(this.#root) as BigIntStats, wanted);
    } while (this.#hasMovedUp);
  }

  /** Takes out of a folder all that `wanted` does not have there. */
  #clear(folder: string, folderStats: BigIntStats, wanted: Snapshot | undefined): void {
    grant(folder, folderStats, wanted ? "read" : "write");
    if (wanted?.identity === identityOf(folderStats) && this.#isUnchanged(wanted)) {
      for (const [name, child] of wanted.children ?? []) {
        if (child.children) this.#clear(`${folder}/${name}`, statsOf(`${folder}/${name}`) as BigIntStats, child);
      }
      return;
    }
    for (const name of this.#namesIn(folder)) {
      const path = `${folder}/${name}`;
      const stats = statsOf(path) as BigIntStats;
      const child = wanted?.children?.get(name);
      if (child?.identity !== identityOf(stats)) {
        grant(folder, folderStats, "write");
        this.#evict(path, stats);
      } else if (child.children) {
        this.#clear(path, stats, child);
      }
    }
  }

  #evict(path: string, stats: BigIntStats): void {
    this.distrust(stats);
    if (stats.isDirectory() && path.length > LONGEST_PATH) {
      grant(path, stats, "write");
      renameSync(raw(path), raw(`${this.#root}/${identityOf(stats)}`));
      this.#hasMovedUp = true;
      return;
    }
    if (stats.isDirectory()) this.#clear(path, stats, undefined);
    const stashed = `${this.#stash}/${identityOf(stats)}`;
    if (this.#known.has(identityOf(stats)) && !statsOf(stashed)) renameSync(raw(path), raw(stashed));
    else (stats.isDirectory() ? rmdirSync : unlinkSync)(raw(path));
  }

  /** Writes nothing to a file that is as it should be, as that would show in its times. */
  #fill(path: string, wanted: Snapshot): boolean {
    const { identity, children } = wanted;
    if (!children && this.#isUnchanged(wanted)) return true;
    let stats = statsOf(path) as BigIntStats;
    if (identityOf(stats) !== identity || (!children && stats.nlink !== wanted.stats.nlink)) return false;

    const isReadable = !grant(path, stats, "read");
    const hasBytes = this.#hasContent(path, stats, wanted);
    const isIntact = isReadable && hasBytes && this.#isUntouched(path, stats, wanted);
    if (!isIntact) grant(path, stats, "write");
    if (!hasBytes) restoreContent(path, stats, wanted);
    if (children && !isIntact && !this.#restoreEntries(path, wanted, [...children.keys()])) return false;
    for (const [name, child] of children ?? []) if (!this.#fill(`${path}/${name}`, child)) return false;
    if (!isIntact) {
      restoreMetadata(path, stats, wanted);
      stats = statsOf(path) as BigIntStats;
    }
    this.#stamp(stats, wanted);
    this.#known.set(identity, wanted);
    return true;
  }

  /** Whether no run has changed it since it was last as `wanted` has it. */
  #isUntouched(path: string, stats: BigIntStats, wanted: Snapshot): boolean {
    const last = this.#known.get(wanted.identity) as Snapshot;
    const names = ({ children }: Snapshot): string => [...(children?.keys() ?? [])].join("/");
    return (
      this.timesOf(stats) !== "new" &&
      (["mtimeNs", "mode", "uid", "gid"] as const).every((field) => stats[field] === wanted.stats[field]) &&
      (last === wanted || (last.flags === wanted.flags && names(last) === names(wanted))) &&
      areSameAttributes(readAttributes(raw(`${path}\0`)), wanted.attributes)
    );
  }

  /** Brings back what the folder lacks, and then its order. */
  #restoreEntries(folder: string, { identity, children }: Snapshot, names: readonly string[]): boolean {
    const isInOrder = (): boolean => this.#listing(folder).join("/") === names.join("/");
    if (isInOrder()) return true;
    this.#moves.set(identity, (this.#moves.get(identity) ?? 0) + 1);
    for (const [name, child] of children ?? []) {
      if (!statsOf(`${folder}/${name}`)) this.#bringBack(`${folder}/${name}`, child);
    }
    // Some file systems list the newest entry first, and some last.
    for (const order of [names.toReversed(), names]) {
      if (isInOrder()) return true;
      for (const name of order) this.#enterAnew(`${folder}/${name}`);
    }
    return isInOrder();
  }

  #bringBack(path: string, wanted: Snapshot): void {
    const stashed = `${this.#stash}/${wanted.identity}`;
    if (statsOf(stashed) || !this.#mayRemake || !wanted.content || wanted.stats.nlink > 1n) {
      renameSync(raw(stashed), raw(path));
      // It went into the stash as a run had left it.
      this.distrust(wanted.stats);
      return;
    }
    for (const map of [this.#known, this.#stamps]) map.delete(wanted.identity);
    writeFileSync(raw(path), "");
    const stats = statsOf(path) as BigIntStats;
    wanted.identity = identityOf(stats);
    this.#known.set(wanted.identity, wanted);
    this.#stamps.delete(wanted.identity);
    this.#watchAll(path, wanted);
    this.distrust(stats);
  }

  #enterAnew(path: string): void {
    const stats = statsOf(path) as BigIntStats;
    if (stats.isDirectory()) grant(path, stats, "write");
    const aside = raw(`${this.#stash}/aside`);
    renameSync(raw(path), aside);
    renameSync(aside, raw(path));
  }
}
