import {
  type BigIntStats,
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { setTimes } from "../../../host/file-calls.js";

const PERMISSIONS = 0o7777n;
const OWNER_MAY_ALL = 0o700n;
/** A deeper folder is moved to the top and cleared from there, as the kernel takes no path much longer. */
const LONGEST_PATH = 3000;
const ATTIC = ".attic";

/** A file as it was at one moment. Names are bytes, held as Latin-1. */
export interface Snapshot {
  identity: string;
  mode: bigint;
  links: bigint;
  mtimeNs: bigint;
  size: number;
  /** Shared among the snapshots of a file that only grows. The first `size` bytes are this one's. */
  content?: { bytes: Buffer };
  children?: Map<string, Snapshot>;
}

function raw(path: string): Buffer {
  return Buffer.from(path, "latin1");
}

function statsOf(path: string): BigIntStats | undefined {
  return lstatSync(raw(path), { bigint: true, throwIfNoEntry: false });
}

function identityOf({ ino, mode }: BigIntStats): string {
  return `${ino}-${mode & ~PERMISSIONS}`;
}

/** A corrupted run can take away its own rights, and nothing in the sandbox overrides that. */
function makeUsable(path: string, stats: BigIntStats): boolean {
  const wanted = stats.isDirectory() ? OWNER_MAY_ALL : 0o600n;
  if (stats.isSymbolicLink() || (stats.mode & wanted) === wanted) return false;
  chmodSync(raw(path), Number((stats.mode & PERMISSIONS) | wanted));
  return true;
}

function hasContent(path: string, stats: BigIntStats, { content, size }: Snapshot): boolean {
  return !content || (Number(stats.size) === size && readFileSync(raw(path)).equals(content.bytes.subarray(0, size)));
}

/**
 * Takes snapshots of a folder, and puts it back in place: each file keeps its inode, as a checkpoint may hold it open
 * or know its number. A file that only other snapshots have waits in the attic.
 */
export class FileKeeper {
  /** How much the snapshots hold. */
  bytes = 0;
  readonly #root: string;
  readonly #attic: string;
  #hasHoisted = false;
  readonly #known = new Map<string, Snapshot>();

  constructor(root: string) {
    this.#root = Buffer.from(root).toString("latin1");
    this.#attic = `${this.#root}/${ATTIC}`;
  }

  take(): Snapshot {
    return this.#take(this.#root);
  }

  /** False if a file of the snapshot has been destroyed, which leaves the folder in no state in particular. */
  restore(snapshot: Snapshot): boolean {
    try {
      mkdirSync(raw(this.#attic), { recursive: true });
      this.#clearRoot(snapshot);
      return this.#fill(this.#root, snapshot);
    } catch {
      return false;
    }
  }

  /** Times aside. */
  matches(snapshot: Snapshot, path = this.#root): boolean {
    const stats = statsOf(path);
    if (!stats || identityOf(stats) !== snapshot.identity || stats.mode !== snapshot.mode) return false;
    const { children } = snapshot;
    if (!children) return hasContent(path, stats, snapshot);
    const isComplete = this.#namesIn(path).length === children.size;
    return isComplete && [...children].every(([name, child]) => this.matches(child, `${path}/${name}`));
  }

  /** Tells which snapshots can still be restored. */
  survivors(): (snapshot: Snapshot) => boolean {
    const present = new Set<string>();
    const note = (path: string): void => {
      const stats = statsOf(path);
      if (stats) present.add(identityOf(stats));
      if (stats?.isDirectory()) for (const name of readdirSync(raw(path), "latin1")) note(`${path}/${name}`);
    };
    note(this.#root);
    const survives = ({ identity, children }: Snapshot): boolean =>
      present.has(identity) && [...(children?.values() ?? [])].every(survives);
    return survives;
  }

  /** Empties the folder, and forgets every snapshot. */
  wipe(): void {
    this.#known.clear();
    this.bytes = 0;
    mkdirSync(raw(this.#root), { recursive: true });
    this.#clearRoot(undefined);
    const attic = statsOf(this.#attic);
    if (attic) this.#evict(this.#attic, attic);
  }

  #namesIn(folder: string): string[] {
    return readdirSync(raw(folder), "latin1").filter((name) => name !== ATTIC || folder !== this.#root);
  }

  #take(path: string): Snapshot {
    const stats = statsOf(path) as BigIntStats;
    const identity = identityOf(stats);
    const snapshot: Snapshot = { identity, mode: stats.mode, links: stats.nlink, mtimeNs: stats.mtimeNs, size: 0 };
    if (stats.isDirectory()) {
      snapshot.children = new Map(this.#namesIn(path).map((name) => [name, this.#take(`${path}/${name}`)]));
    } else if (stats.isFile()) {
      const bytes = readFileSync(raw(path));
      const earlier = this.#known.get(identity)?.content;
      const hasGrown = earlier?.bytes.equals(bytes.subarray(0, earlier.bytes.length));
      this.bytes += bytes.length - (earlier && hasGrown ? earlier.bytes.length : 0);
      snapshot.content = earlier && hasGrown ? Object.assign(earlier, { bytes }) : { bytes };
      snapshot.size = bytes.length;
    }
    this.#known.set(identity, snapshot);
    return snapshot;
  }

  #clearRoot(wanted: Snapshot | undefined): void {
    do {
      this.#hasHoisted = false;
      this.#clear(this.#root, wanted);
    } while (this.#hasHoisted);
  }

  /** Takes out of a folder all that `wanted` does not have there. */
  #clear(folder: string, wanted: Snapshot | undefined): void {
    makeUsable(folder, statsOf(folder) as BigIntStats);
    for (const name of this.#namesIn(folder)) {
      const path = `${folder}/${name}`;
      const stats = statsOf(path) as BigIntStats;
      const child = wanted?.children?.get(name);
      if (child?.identity !== identityOf(stats)) this.#evict(path, stats);
      else if (child.children) this.#clear(path, child);
    }
  }

  #evict(path: string, stats: BigIntStats): void {
    if (stats.isDirectory() && path.length > LONGEST_PATH) {
      makeUsable(path, stats);
      renameSync(raw(path), raw(`${this.#root}/${identityOf(stats)}`));
      this.#hasHoisted = true;
      return;
    }
    if (stats.isDirectory()) this.#clear(path, undefined);
    const shelf = `${this.#attic}/${identityOf(stats)}`;
    if (this.#known.has(identityOf(stats)) && !statsOf(shelf)) renameSync(raw(path), raw(shelf));
    else (stats.isDirectory() ? rmdirSync : unlinkSync)(raw(path));
  }

  #fill(path: string, wanted: Snapshot): boolean {
    let stats = statsOf(path);
    if (!stats) renameSync(raw(`${this.#attic}/${wanted.identity}`), raw(path));
    stats ??= statsOf(path) as BigIntStats;
    if (identityOf(stats) !== wanted.identity || (!wanted.children && stats.nlink !== wanted.links)) return false;

    for (const [name, child] of wanted.children ?? []) if (!this.#fill(`${path}/${name}`, child)) return false;
    // Times cannot be trusted to show a change: a write through a mapping may leave them alone.
    const isIntact = stats.mode === wanted.mode && hasContent(path, stats, wanted);
    if (!isIntact) {
      makeUsable(path, stats);
      if (wanted.content) writeFileSync(raw(path), wanted.content.bytes.subarray(0, wanted.size));
      chmodSync(raw(path), Number(wanted.mode & PERMISSIONS));
    }
    if (!isIntact || wanted.children || stats.mtimeNs !== wanted.mtimeNs) setTimes(raw(`${path}\0`), wanted.mtimeNs);
    return true;
  }
}
