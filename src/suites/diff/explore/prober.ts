// Makes the single runs from which the explorer learns, on the campaign's workers.
import { hash } from "node:crypto";
import type { Preflight } from "../../../experiments/differential/experiment.js";
import type { Setup } from "../../../experiments/differential/inspection.js";
import { keyOf, NOW, type Observation, partsOf, type Sample } from "../../../experiments/differential/observation.js";
import { modeOf, PLAIN_READING, withFolders } from "../../../experiments/differential/scenario.js";
import { toBytes } from "../../../host/names.js";
import type { Reading, Value } from "../../../schemas/differential.js";
import type { Scenario } from "../../../schemas/scenario.js";
import { hasUsage } from "./help-usage.js";

export type Side = "a" | "b";

const HELP_LIMIT_MS = 10_000;
const MOST_CREATED = 4;
const MOST_STDERR = 1000;
/** With a pattern, even one that never matches, binary output is kept and not hashed. */
const WHOLE_OUTPUT: Reading = { ...PLAIN_READING, replace: [["(?!)", ""]] };

/** What a run did, without what would differ in the next. */
export interface Behaviour {
  isAccepted: boolean;
  timedOut: boolean;
  status: Value | undefined;
  /** The status of its last step, where that is an answer and no complaint, as from a comparison. */
  expectExit: number[];
  prints: boolean;
  /** It has printed something, or changed the tree. */
  hasEffect: boolean;
  /** The first few files that it has made. */
  creates: string[];
  /** The same for runs that behave alike. */
  signature: string;
  /** The first line of stderr. */
  complaint: string;
  /** The start of it. */
  stderr: string;
}

/** Times and the order of threads must not decide what is learnt, so only the number of digits counts, and no order. */
function steady(text: string): string {
  if (text.includes("\0")) return `${toBytes(text).length} bytes`;
  return text
    .replaceAll(/\d+\.\d+/g, "F")
    .replaceAll(/\d/g, "0")
    .split("\n")
    .sort()
    .join("\n");
}

function signatureOf(seen: Observation): string {
  // A file can hold the time too, so its size stands for it.
  const facts = [...seen]
    .filter(([key]) => !key.startsWith("content "))
    .map(([key, value]) => `${key} ${/^std(out|err) /.test(key) ? steady(String(value)) : value}`);
  return hash("sha1", facts.sort().join("\n"));
}

function behaviourOf({ tree, steps }: Scenario, { seen, timedOut }: Sample, version: readonly string[]): Behaviour {
  const label = steps.length > 1 ? `step ${steps.length}` : "";
  const [stdout = "", stderr = ""] = ["stdout", "stderr"].map((name) => String(seen.get(keyOf(name, label)) ?? ""));
  const status = seen.get(keyOf("exit", label));
  const isAnswer = status === 1 && stdout !== "" && stderr === "";
  const isVersion = version.some((line) => line.includes(" ") && (stdout + stderr).startsWith(line));
  const isAboutItself = hasUsage(stdout) || hasUsage(stderr) || (isVersion && stderr === "");

  const start = withFolders(tree);
  const paths = new Set(start.map(({ path }) => path));
  const created = [...seen].filter(([key]) => key.startsWith("type ") && !paths.has(partsOf(key).path));
  const isChanged = start.some(
    (entry) =>
      [NOW, undefined].includes(seen.get(keyOf("mtime", entry.path)) as string) ||
      (entry.type !== "symlink" && Number.parseInt(String(seen.get(keyOf("mode", entry.path))), 8) !== modeOf(entry)),
  );
  const files = created.filter(([, type]) => type === "file").map(([key]) => partsOf(key).path);
  return {
    ...{ isAccepted: (status === 0 || isAnswer) && !isAboutItself && !timedOut, timedOut },
    ...{ expectExit: isAnswer ? [1] : [], prints: stdout !== "", hasEffect: stdout !== "" || isChanged },
    creates: files.sort().slice(0, MOST_CREATED),
    status,
    signature: signatureOf(seen),
    stderr: stderr.slice(0, MOST_STDERR),
    complaint: timedOut ? "it does not end" : (stderr.trim().split("\n", 1)[0] ?? "").slice(0, 200),
  };
}

export class Prober {
  readonly program: string;
  readonly log: Preflight["log"];
  /** B's, once it is known. */
  version: readonly string[] = [];
  count = 0;
  readonly #setup: Setup;
  readonly #preflight: Preflight;

  constructor(setup: Omit<Setup, "cost" | "reading">, preflight: Preflight) {
    this.program = setup.programs[0] as string;
    this.log = preflight.log;
    this.#setup = { ...setup, cost: false, reading: WHOLE_OUTPUT };
    this.#preflight = preflight;
  }

  pathOf(side: Side): string {
    return this.#setup[side].path;
  }

  /** Both streams of a command in an empty tree. Nothing if it does not end. */
  async outputOf(side: Side, argv: string[]): Promise<string> {
    const scenario = { name: "", sweep: "", lane: "local", tree: [], args: [], steps: [{ argv, stdin: "" }] };
    const { seen, timedOut } = await this.#run(side, scenario, HELP_LIMIT_MS);
    return timedOut ? "" : ["stdout", "stderr"].map((name) => seen.get(keyOf(name, "")) ?? "").join("");
  }

  async behaviourOf(side: Side, scenario: Scenario): Promise<Behaviour> {
    const behaviour = behaviourOf(scenario, await this.#run(side, scenario, this.#setup.limitMs), this.version);
    if (behaviour.creates.length === 0) return behaviour;
    // A name that is drawn at random is of no use to a later run.
    const isKnown = (path: string): boolean => JSON.stringify(scenario).includes(path.split(/[./]/)[0] || path);
    if (behaviour.creates.every(isKnown)) return behaviour;
    const again = behaviourOf(scenario, await this.#run(side, scenario, this.#setup.limitMs), this.version);
    return { ...behaviour, creates: behaviour.creates.filter((path) => again.creates.includes(path)) };
  }

  async #run(side: Side, scenario: Scenario, limitMs = HELP_LIMIT_MS): Promise<Sample> {
    const { inspect, timeoutMs = limitMs } = this.#preflight;
    this.count++;
    return (await inspect({ kind: "run", setup: this.#setup, side, scenario, limitMs: timeoutMs })) as Sample;
  }
}
