// Runs the user's command once, and gives the suite that repeats each of its calls.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { LOG_FILE } from "../../../campaign/folder.js";
import type { Preflight } from "../../../experiments/differential/experiment.js";
import { writeFile } from "../../../experiments/differential/fixture.js";
import type { Recording } from "../../../experiments/differential/recording/recorder.js";
import { PLAIN_READING, type Suite } from "../../../experiments/differential/scenario.js";
import { UsageError } from "../../../host/errors.js";
import { fromBytes, toBytes } from "../../../host/names.js";
import { plural } from "../../../host/plural.js";
import type { DiffSpec } from "../../../schemas/differential.js";
import type { Entry } from "../../../schemas/scenario.js";
import { Prober } from "../explore/prober.js";
import { entriesOfInputs } from "../inputs.js";
import { versionOf, versionPatterns } from "../versions.js";
import { scenarioOfCall } from "./call-scenario.js";

/** In the campaign's folder. */
const CONTENTS_FOLDER = "recorded";
/** Of a working folder that is copied unasked. Every run of every scenario gets all of it. */
const MOST_UNASKED = { mebibytes: 32, entries: 1000 };
const SAID_LINES = 5;

type Request = NonNullable<DiffSpec["record"]>;

/** The inputs, and what the command names in its folder. With no inputs, all of that folder, if it is small. */
function startingTree({ inputs, a, b }: DiffSpec, { command, cwd }: Request, { log }: Preflight): Entry[] {
  const names = readdirSync(toBytes(cwd), "buffer").sort(Buffer.compare).map(fromBytes);
  const isCampaign = (name: string): boolean => existsSync(toBytes(join(cwd, name, LOG_FILE)));
  const usable = names.filter((name) => name !== ".git" && !isCampaign(name));
  const pathsOf = (some: string[]): string[] => some.map((name) => join(cwd, name));
  if (inputs.length === 0) {
    try {
      const paths = pathsOf(usable).filter((path) => ![a.path, b.path].includes(path) && existsSync(toBytes(path)));
      return entriesOfInputs(paths, MOST_UNASKED);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      log(
        `warning: ${cwd} is too large to copy, or not all readable. The command gets what it names; --input adds more.`,
      );
    }
  }
  const words = command.split(/[\s;&|<>()'"=]+/).map((word) => word.replace(/^\.\//, "").split("/")[0]);
  const named = usable.filter((name) => words.includes(name) && !inputs.some((input) => basename(input) === name));
  return entriesOfInputs([...inputs, ...pathsOf(named)]);
}

/** How the command has ended, with what would mend the usual failures. */
function account({ ending, said }: Recording): string {
  const lines = said.trimEnd().split("\n").slice(-SAID_LINES).filter(Boolean);
  const cure = /Read-only file system/.test(said)
    ? "\nIn the sandbox it can write only to its working folder and $TMPDIR."
    : /No such file|not found|can't open|cannot open|No rule to make|no makefile/i.test(said)
      ? "\nIt runs in a fresh folder. --input PATH copies a file or folder there."
      : "";
  const how = ending === "flood" ? "filled its disk space" : `ended with ${ending}`;
  return `It ${how}${lines.length > 0 ? `, after:\n  ${lines.join("\n  ")}` : "."}${cure}`;
}

function contentWriter({ contents }: Recording, campaign: string): (key: string) => string {
  const written = new Set<string>();
  return (key) => {
    const [path, content] = [join(campaign, CONTENTS_FOLDER, key), contents.get(key)];
    if (written.has(key) || !content) return path;
    mkdirSync(join(campaign, CONTENTS_FOLDER), { recursive: true });
    // It can hold the value of an --env variable.
    writeFile(path, content.bytes, content.isSparse, 0o600);
    written.add(key);
    return path;
  };
}

export async function recordedSuite(spec: DiffSpec, request: Request, preflight: Preflight): Promise<Suite> {
  const { a, b, env, ignore } = spec;
  const program = basename(b.path);
  const toolset = { programs: [program], scripts: {} };
  const setup = { a, b, env, ...toolset, cost: false, reading: PLAIN_READING };
  const tree = startingTree(spec, request, preflight);
  const recording = (await preflight.inspect({ kind: "record", setup, command: request.command, tree })) as Recording;
  if (recording.calls.length === 0) {
    throw new UsageError(
      `--record: the command never called ${program}. B is on its PATH under that name, so it has to call plain ` +
        `"${program}", with no folder before it. If it takes the program from a variable, set that, as in ` +
        `--record 'make check PROG=${program}'. ${account(recording)}`,
    );
  }
  preflight.log(`recorded ${plural(recording.calls.length, "call")} of ${program}`);

  const replaying = { recording, program, path: env.PATH ?? "", fileFor: contentWriter(recording, preflight.folder) };
  const prober = new Prober(setup, preflight);
  const versions = versionPatterns(await versionOf(prober, "a"), await versionOf(prober, "b"));
  const replace = [...ignore, ...versions].map((pattern): [string, string] => [pattern, ""]);
  return {
    ...{ ...toolset, origin: "recorded", reading: { ...PLAIN_READING, replace }, loopArgs: [] },
    scenarios: recording.calls.map((call, index) => scenarioOfCall(call, index, replaying)),
    warnings:
      recording.ending === 0 ? [] : [`the recorded command has failed, so calls may be missing. ${account(recording)}`],
  };
}
