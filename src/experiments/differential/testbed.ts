import { existsSync, mkdirSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { RunnerContext } from "../../campaign/experiment.js";
import { ALWAYS_FULL, awaitRoom, DiskFull, isOutOfRoom, TRIES_FOR_ROOM } from "../../host/disk.js";
import { DiskShare } from "../../host/disk-watch.js";
import { globOf } from "../../host/glob.js";
import { Leftovers } from "../../host/leftovers.js";
import { fromBytes } from "../../host/names.js";
import { removeTree } from "../../host/remove-tree.js";
import type { Build } from "../../schemas/differential.js";
import type { Entry, Scenario } from "../../schemas/scenario.js";
import { buildFixture } from "./fixture.js";
import type { Setup } from "./inspection.js";
import { keyOf, type Observation, type Sample } from "./observation.js";
import { Port } from "./port.js";
import { install, keepsAccessTimes, wasStarted } from "./programs.js";
import { Reader } from "./reading.js";
import { Recorder, type Recording } from "./recording/recorder.js";
import { needsPort, type Places } from "./scenario.js";
import { Steps } from "./steps.js";
import { TreeScanner } from "./tree-scanner.js";

/** File times come from a clock that lags by up to a tick. */
const CLOCK_LAG_MS = 20;
const NO_ROOM = /No space left on device|ENOSPC/i;

/** Another worker's flood can come and go between two looks at the disk. Only the build's own words then tell. */
function lackedRoom({ seen, flooded }: Sample): boolean {
  return !flooded && [...seen].some(([key, value]) => key.startsWith("stderr ") && NO_ROOM.test(String(value)));
}

/** Where one worker performs scenarios. Every run, of either side, has the same paths, and all in them is fresh. */
export class Testbed {
  readonly #baseline: Setup;
  readonly #share: DiskShare;
  readonly #sharesDisk: boolean;
  readonly #reader: Reader;
  readonly #scratch: string;
  readonly #root: string;
  readonly #leftovers = new Leftovers();
  #seesStarts: boolean | undefined;
  #port: Port | undefined;

  constructor(baseline: Setup, context: RunnerContext) {
    this.#baseline = baseline;
    this.#reader = new Reader(baseline.reading);
    // An earlier testbed leaves none.
    mkdirSync(context.scratch, { recursive: true });
    this.#scratch = realpathSync(context.scratch);
    this.#root = join(this.#scratch, "run/tree");
    this.#share = new DiskShare(this.#scratch, context.workersOnDisk);
    this.#sharesDisk = (context.workersOnDisk ?? 1) > 1;
    process.umask(0o022);
    this.#clear();
  }

  /** The tree before any step. */
  start(scenario: Scenario): Observation {
    return this.perform({ ...scenario, steps: [] }, this.#baseline.b, Infinity).seen;
  }

  perform(scenario: Scenario, build: Build, limitMs: number): Sample {
    for (let tries = 1; tries <= TRIES_FOR_ROOM; tries++) {
      try {
        const sample = this.#attempt(scenario, build, limitMs);
        if (!this.#sharesDisk || !lackedRoom(sample) || tries === TRIES_FOR_ROOM) return sample;
      } catch (error) {
        if (!isOutOfRoom(error)) throw error;
      } finally {
        this.#clear();
      }
      awaitRoom(dirname(this.#scratch));
    }
    throw new Error(`${ALWAYS_FULL}. --workdir can name one with room for the scenario's tree.`);
  }

  /** Runs a shell command in the tree, and notes each call of B. */
  record(command: string, tree: readonly Entry[]): Recording {
    const { programs, b } = this.#baseline;
    const places = { root: this.#root, port: "" };
    try {
      for (const name of ["", "run", "tmp"]) mkdirSync(this.#path(name));
      const disk = this.#share.watchShare();
      install(this.#path("build"), this.#baseline, () => b, b);
      buildFixture(tree, places);
      const folders = { root: this.#root, scratch: this.#scratch, tmp: this.#path("tmp"), bin: this.#path("bin") };
      const build = { folder: this.#path("build"), name: programs[0] ?? "" };
      using recorder = new Recorder({ ...folders, build, env: this.#environment(places), disk });
      return recorder.run(command);
    } finally {
      this.#clear();
    }
  }

  #attempt(scenario: Scenario, build: Build, limitMs: number): Sample {
    const { programs, a, b, cost } = this.#baseline;
    const port = needsPort(scenario) ? this.#ownPort() : undefined;
    const places = { root: this.#root, port: String(port?.number ?? "") };
    const sample: Sample = { seen: new Map(), cost: { memory: 0, cpu: 0, wall: 0 }, timedOut: false, succeeded: true };
    const since = Math.floor((Date.now() - CLOCK_LAG_MS) / 1000);

    for (const name of ["", "run", "tmp"]) mkdirSync(this.#path(name));
    this.#seesStarts ??= keepsAccessTimes(this.#scratch);
    const disk = this.#share.watchShare();
    install(this.#path("bin"), this.#baseline, (name) => (scenario.fromB?.includes(name) ? b : build), build);
    buildFixture(scenario.tree, places);
    const context = {
      scratch: this.#scratch,
      env: this.#environment(places),
      port,
      reader: this.#reader,
      circumstances: { ...places, since, name: programs[0] ?? "", builds: [build.path, a.path, b.path] },
      limitMs,
      allowsForLoad: this.#baseline.limitMs !== undefined,
      measuresMemory: cost,
      disk,
      sharesDisk: this.#sharesDisk,
    };
    new Steps(scenario, context, sample).run();
    if (sample.flooded) return sample;
    if (disk.wasFull) throw new DiskFull(this.#scratch);

    if (this.#seesStarts && !wasStarted(this.#path("bin"), this.#baseline)) sample.unused = programs[0];
    this.#scanTree(scenario, since, sample.seen);
    return sample;
  }

  /** What a run has left beside its tree counts too. */
  #scanTree({ opaque = [], comparesAtime = false }: Scenario, since: number, seen: Observation): void {
    const globs = opaque.map(globOf);
    const isOpaque = (path: string): boolean => globs.some((glob) => glob.test(path));
    new TreeScanner(seen, this.#root, { since, isOpaque, comparesAtime }).scan();
    const left = existsSync(this.#path("run")) ? readdirSync(this.#path("run"), "buffer").map(fromBytes) : [];
    for (const name of left.filter((each) => each !== "tree")) {
      seen.set(keyOf("type", `../${name}`), "left beside the tree");
    }
  }

  /** The worker's folder goes too, as a run can write there, and change its mode and attributes. */
  #clear(): void {
    this.#leftovers.clear();
    removeTree(this.#scratch);
  }

  #ownPort(): Port {
    this.#port ??= new Port();
    return this.#port;
  }

  #path(name: string): string {
    return join(this.#scratch, name);
  }

  #environment({ root, port }: Places): Record<string, string> {
    const { env } = this.#baseline;
    const [bin, tmp] = [this.#path("bin"), this.#path("tmp")];
    const own = { UPSET_ROOT: root, UPSET_PORT: port, UPSET_PATH: `${env.PATH}:${bin}` };
    return { HOME: tmp, TMPDIR: tmp, ...env, PATH: `${bin}:${env.PATH}`, ...own };
  }
}
