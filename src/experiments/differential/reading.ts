import { hash } from "node:crypto";
import { fromBytes } from "../../host/names.js";
import { NOW } from "./observation.js";
import type { Places, Reading } from "./scenario.js";

/** As in 2024-05-17 09:30:12, with slashes or a T too. Runs have their clocks set to UTC. */
const DATE_TIME = /(\d{4})[-/](\d\d)[-/](\d\d)[ T-](\d\d:\d\d)(:\d\d(\.\d+)?)?/g;
const MINUTE_MS = 60_000;

export interface Circumstances extends Places {
  /** In seconds. */
  since: number;
  /** The builds' own paths, which scripts know themselves by, and the name that both sides go by. */
  builds: readonly string[];
  name: string;
}

/** The longest first, as one path can start with another. */
function withoutPaths(text: string, paths: readonly string[], name: string): string {
  return paths.toSorted((x, y) => y.length - x.length).reduce((rest, path) => rest.replaceAll(path, () => name), text);
}

/** Turns a step's output into observables, without what differs from run to run or merely from path to path. */
export class Reader {
  readonly #replacements: [RegExp, string][];
  readonly #observables: [string, RegExp][];
  readonly #skipIf: RegExp[];
  readonly #sortsLines: boolean;

  constructor({ replace, observables, skipIf, sortsLines }: Reading) {
    this.#replacements = replace.map(([pattern, text]) => [new RegExp(pattern, "gm"), text]);
    this.#observables = Object.entries(observables).map(([name, pattern]) => [name, new RegExp(pattern)]);
    this.#skipIf = skipIf.map((pattern) => new RegExp(pattern));
    this.#sortsLines = sortsLines;
  }

  read(stream: "stdout" | "stderr", bytes: Buffer, circumstances: Circumstances): [string, string][] {
    if (bytes.length === 0) return [];
    if (bytes.includes(0) && this.#replacements.length === 0) {
      const latin1 = (text: string): string => Buffer.from(text).toString("latin1");
      const masked = withoutPaths(
        bytes.toString("latin1"),
        [circumstances.root, ...circumstances.builds].map(latin1),
        "",
      );
      return [[stream, `binary, sha1:${hash("sha1", masked)}`]];
    }
    const text = this.#normalised(fromBytes(bytes), circumstances);
    const observables = stream === "stdout" ? this.#observables : [];
    if (observables.length === 0 && !this.#sortsLines) return text === "" ? [] : [[stream, text]];

    const groups = new Map<string, string[]>();
    for (const line of text.split(/(?<=\n)/)) {
      const [name] = observables.find(([, pattern]) => pattern.test(line)) ?? [stream];
      const lines = groups.get(name) ?? [];
      lines.push(line);
      if (line !== "") groups.set(name, lines);
    }
    return [...groups].map(([name, lines]) => [name, (this.#sortsLines ? lines.sort() : lines).join("")]);
  }

  /** The line in which a step that has failed says that its build lacks a feature. */
  lackIn(stderr: string): string | undefined {
    return stderr.split("\n").find((line) => this.#skipIf.some((pattern) => pattern.test(line)));
  }

  #normalised(raw: string, { root, port, since, builds, name }: Circumstances): string {
    const isNow = (time: number): boolean => time >= since * 1000 - MINUTE_MS && time <= Date.now();
    const text = withoutPaths(raw.replaceAll(root, "{{root}}"), builds, name).replace(
      DATE_TIME,
      (all, year, month, day, time) => (isNow(Date.parse(`${year}-${month}-${day}T${time}Z`)) ? NOW : all),
    );
    const unported = port === "" ? text : text.replace(new RegExp(`\\b${port}\\b`, "g"), "{{port}}");
    return this.#replacements.reduce(
      (rest, [pattern, replacement]) => rest.replace(pattern, () => replacement),
      unported,
    );
  }
}
