// From a use, options and variations to a scenario.
import { ARGS, FEEDER } from "../../../experiments/differential/scenario.js";
import { quote } from "../../../host/shell.js";
import type { Choice, Exploration, Recipe, Use } from "../../../schemas/exploration.js";
import type { Scenario, Step } from "../../../schemas/scenario.js";
import { type Layout, layoutOf, SLOT, type Slot, slotsIn, subjectOf } from "./layout.js";
import { type Feature, type Setting, VARIATIONS, type Variation, variationNamed } from "./variations.js";

/** What a first step prints is kept under this name. */
export const PRINTED = "printed";
const RESULT = "result";

export type Known = Pick<Exploration, "program" | "inputs" | "uses">;

function wordsOf({ required, operands }: Use, choices: readonly Choice[]): string[] {
  return [...required, ...operands, ...choices.flatMap(({ words }) => words)];
}

/** Those that would change something in this use, with these options. */
export function variationsFor(known: Known, use: Use, choices: readonly Choice[] = []): Variation[] {
  const first = use.after ? (known.uses[use.after.use] as Use) : use;
  const slots = slotsIn(wordsOf(use, choices));
  const hasData = subjectOf(first) === "in";
  const has: Record<Feature, boolean> = {
    data: hasData,
    text: hasData && first.data.text !== undefined,
    own: !use.after && !(use.isPiped && slots.size === 0),
    named: slotsIn([...use.required, ...use.operands]).has("in") && !use.isPiped,
    piped: use.isPiped,
    folder: slots.has("dir") || slots.has("outdir") || (use.operands.length === 0 && !use.isPiped),
    output: [use, ...choices].some(({ creates }) => creates.length > 0),
    out: slots.has("out"),
    operands: use.operands.length > 0,
    product: use.after?.product !== undefined,
  };
  return VARIATIONS.filter(({ needs }) => needs.every((need) => has[need]));
}

function filled(words: readonly string[], paths: Layout["paths"], setting: Setting): string[] {
  const { spell = (path: string): string => path, inWord, outWord } = setting;
  const wordFor = (slot: Slot): string => {
    if (slot === "in" && inWord !== undefined) return inWord;
    if (slot === "out" && outWord !== undefined) return outWord === "{in}" ? wordFor("in") : outWord;
    return spell(paths[slot], slot === "dir" || slot === "outdir").replace(/^-/, "./-");
  };
  return words.map((word) => word.replace(SLOT, (_, slot: Slot) => wordFor(slot)));
}

function argsOf(use: Use, choices: readonly Choice[]): string[] {
  const wordsIf = (isGlobal: boolean): string[] =>
    choices.flatMap((each) => (each.isGlobal === isGlobal ? each.words : []));
  return [...wordsIf(true), ...use.command, ...use.required, ...wordsIf(false)];
}

/** A pipeline has the status of its last command, so the program's own is carried around it. */
function withStdout(command: string, stdout: Setting["stdout"] | "kept"): string {
  if (stdout === "pipe") return `{ exit $({ { (${command}); echo $? >&3; } | ${FEEDER} >&4; } 3>&1); } 4>&1`;
  return (
    command + { file: ` > ${RESULT}`, "end of a file": ` >> ${RESULT}`, kept: ` > ${PRINTED}`, "": "" }[stdout ?? ""]
  );
}

interface StepParts {
  args: string[];
  paths: Layout["paths"];
  setting: Setting;
  /** Commands of the shell. */
  before: string[];
  keepsStdout: boolean;
}

/** Its stdin is never /dev/null, which is the host's: a program could change its mode through /dev/stdin. */
function stepOf(program: string, use: Use, { args, paths, setting, before, keepsStdout }: StepParts): Step {
  const { inWord, isRedirected, isRepeated, stdout, umask, areOptionsLast } = setting;
  const repeated = use.operands.flatMap((word) => (isRepeated && word === "{in}" ? [word, word] : word));
  const operands = filled(repeated, paths, setting);
  const argv = [program, ...(areOptionsLast ? [...operands, ...args] : [...args, ...operands])];
  const isFed = use.isPiped || inWord !== undefined;
  const preparation = [...before, ...(umask === undefined ? [] : [`umask ${umask}`])];
  if (!isFed && !keepsStdout && stdout === undefined && preparation.length === 0) return { argv, stdin: "" };

  // With exec, the shell does not take the name for one of its own commands.
  const call = `exec ${argv.map((word) => (word === ARGS ? word : quote(word))).join(" ")}`;
  const source = quote(paths.in.replace(/^-/, "./-"));
  const fed = !isFed ? call : isRedirected ? `${call} < ${source}` : `${FEEDER} ${source} | ${call}`;
  const command = [...preparation, withStdout(fed, keepsStdout ? "kept" : stdout)].join(" && ");
  return { argv: [command], isShell: true, stdin: "" };
}

/** As a person would type it, with the slots named. */
function useName({ program, uses }: Known, use: Use): string {
  const call = [program, ...use.command, ...use.required, ...use.operands].join(" ");
  const own = (use.isPiped ? `{in} | ${call}` : call).replace(SLOT, (_, slot: string) => slot.toUpperCase());
  const first = use.after && uses[use.after.use];
  return first ? `${useName({ program, uses, inputs: [] }, first)}; ${own}` : own;
}

export function scenarioOf(known: Known, use: Use, recipe: Omit<Recipe, "use">): Scenario {
  const { choices, isForFirst } = recipe;
  const variations = recipe.variations.flatMap((name) => variationNamed(name) ?? []);
  const setting: Setting = Object.assign({}, ...variations.map((each) => each.setting));
  const first = use.after && (known.uses[use.after.use] as Use);
  const words = [...wordsOf(use, choices), ...(first ? wordsOf(first, []) : [])];
  const creates = [use, ...choices].flatMap((each) => each.creates);
  const { tree, paths } = layoutOf(known, first ?? use, { words, creates }, setting);
  if (setting.stdout === "end of a file") tree.push({ path: RESULT, text: "before\n" });

  const steps: Step[] = [];
  const { product, isStdout = false, keepsInput = true } = use.after ?? {};
  const own = { ...paths, ...(product !== undefined && { in: product }), ...(first && { out: `${paths.out}2` }) };
  const args =
    isForFirst && first ? filled(argsOf(first, choices), paths, {}) : filled(argsOf(use, choices), own, setting);
  if (first) {
    const firstArgs = isForFirst ? [ARGS] : filled(argsOf(first, []), paths, {});
    steps.push(
      stepOf(known.program, first, { args: firstArgs, paths, setting: {}, before: [], keepsStdout: isStdout }),
    );
  }
  const before = first && !keepsInput ? [`command -p rm -rf ${quote(`./${paths[subjectOf(first)]}`)}`] : [];
  if (product !== undefined && setting.isProductDoubled) {
    const [path, twice] = [quote(`./${product}`), `${PRINTED}.twice`];
    before.push(`${FEEDER} ${path} ${path} > ${twice}`, `command -p mv ${twice} ${path}`);
  }
  const ownArgs = isForFirst ? filled(argsOf(use, []), own, setting) : [ARGS];
  steps.push(stepOf(known.program, use, { args: ownArgs, paths: own, setting, before, keepsStdout: false }));

  const sweep = useName(known, use);
  const options = choices.flatMap((choice) => filled(choice.words, paths, {})).join(" ");
  const label = [use.data.path, options && `${options}${isForFirst ? " in step 1" : ""}`, ...recipe.variations];
  return {
    ...{ name: `${sweep}: ${label.filter(Boolean).join(", ")}`, sweep, lane: "local", tree, steps, args },
    ...{
      env: setting.env,
      inputs: [],
      expectExit: use.expectExit,
      opaque: product === undefined ? undefined : [product],
    },
    conditions: {
      ...(isForFirst && { step: `the options go to step 1 of "${sweep}"` }),
      ...(use.isPiped && { channel: "stdin is a pipe" }),
      ...Object.fromEntries(variations.map(({ aspect, condition }) => [aspect, condition])),
    },
  };
}
