// Learns a program from its documentation and from trying it, and gives the suite that explores it.
import { readFileSync, statSync } from "node:fs";
import { basename } from "node:path";
import type { Preflight } from "../../../experiments/differential/experiment.js";
import { PLAIN_READING, type Suite } from "../../../experiments/differential/scenario.js";
import { UsageError } from "../../../host/errors.js";
import { fromBytes, toBytes } from "../../../host/names.js";
import { plural } from "../../../host/plural.js";
import type { DiffSpec } from "../../../schemas/differential.js";
import type { Data, Exploration } from "../../../schemas/exploration.js";
import type { Entry } from "../../../schemas/scenario.js";
import { entriesOfInputs } from "../inputs.js";
import { versionOf, versionPatterns } from "../versions.js";
import { type Command, CommandSurvey, type Found, type SurveyParts } from "./command-survey.js";
import { type Documentation, documentationOf, optionsOf } from "./documentation.js";
import { type Option, usualSpelling } from "./help-options.js";
import { endsInWord, hasUsage, subcommandsIn, synopsisIn, wordOperandsIn } from "./help-usage.js";
import { isAboutItself } from "./option-candidates.js";
import { Prober } from "./prober.js";
import { scenarioOf, variationsFor } from "./scenarios.js";

/** On each step of B. Some options make a program wait for ever. */
const LIMIT_MS = 2000;
const MOST_FILES = 6;
const MOST_TEXT_BYTES = 16_384;
const MOST_MAKERS = 3;
/** The variations of other aspects, and of later uses, are taken on trust. */
const OFTEN_REFUSED = ["output", "channel", "product", "data", "link"];
const MOST_VARIED_USES = 12;
/** The program's own options are tried with so many of its subcommands. */
const WITH_GLOBALS = 3;
const OTHER_WAYS = "--record COMMAND takes scenarios from a script that calls it, and --suite FILE from a suite.";

/** The files at the top first, and then those in folders. */
function dataAmong(inputs: readonly Entry[]): Data[] {
  const files = inputs.filter(({ from }) => from !== undefined);
  const sorted = files.toSorted((x, y) => Number(x.path.includes("/")) - Number(y.path.includes("/")));
  return sorted.slice(0, MOST_FILES).map(({ path, from = "" }) => {
    const text = statSync(toBytes(from)).size > MOST_TEXT_BYTES ? "\0" : fromBytes(readFileSync(toBytes(from)));
    return { path, isInput: true, ...(!/[\0\p{Cs}]/u.test(text) && { text }) };
  });
}

function commandOf(words: string[], [a, b]: readonly [Documentation, Documentation], root?: Command): Command {
  const synopsis = synopsisIn(b.help) || synopsisIn(b.page);
  const own = words.at(-1);
  return {
    ...{ words, isSubcommand: root !== undefined, help: b.help, globals: [] },
    options: optionsOf(b).filter((option) => !isAboutItself(option)),
    isFileFirst: endsInWord(synopsis),
    documentedByA: `${a.help}\n${a.page}\n${root?.documentedByA ?? ""}`,
    wordOperands: wordOperandsIn(synopsis).filter((name) => name !== own && !/^<?(sub)?command>?$/i.test(name)),
  };
}

function bothDocumentations(prober: Prober, words: string[]): Promise<[Documentation, Documentation]> {
  return Promise.all([documentationOf(prober, "a", words), documentationOf(prober, "b", words)]);
}

/** The program itself, and the subcommands that both builds have. */
async function commandsOf(prober: Prober, words: string[], both: [Documentation, Documentation]): Promise<Command[]> {
  const root = commandOf(words, both);
  const [inA = [], inB = []] = both.map(({ help }) => subcommandsIn(help));
  if (root.options.length === 0 && inB.length === 0 && !hasUsage(root.help)) {
    throw new UsageError(
      `--explore cannot learn how to call ${prober.pathOf("b")}: --help, -h and help show no usage, option or ` +
        `subcommand, and no manual page does. ${OTHER_WAYS}`,
    );
  }
  const names = inB.filter((name) => inA.includes(name) && !words.includes(name));
  const subcommands = await Promise.all(
    names.map(async (name, at) => {
      const command = commandOf([...words, name], await bothDocumentations(prober, [...words, name]), root);
      const isOwn = (option: Option): boolean =>
        command.options.some((each) => usualSpelling(each).name === usualSpelling(option).name);
      // One help can serve all subcommands, and its synopsis then tells nothing of this one's operands.
      const wordOperands = command.help === root.help ? [] : command.wordOperands;
      return {
        ...command,
        wordOperands,
        globals: at < WITH_GLOBALS ? root.options.filter((each) => !isOwn(each)) : [],
      };
    }),
  );
  return [subcommands.length > 0 ? { ...root, wordOperands: [] } : root, ...subcommands];
}

/** The uses whose work another can go on with. One that makes files comes before one that prints. */
function makersFor(survey: CommandSurvey, all: readonly CommandSurvey[]): CommandSurvey["found"] {
  const found = (survey.command.isSubcommand ? all : [survey]).flatMap((each) => each.found);
  const makers = found.filter(({ use, behaviour }) => !use.after && (use.creates.length > 0 || behaviour.prints));
  const rank = ({ use }: Found): number =>
    use.creates.length > 0 ? Number(use.command.length > 0 && use.operands.length > 0) : 2;
  const ranked = makers.toSorted((x, y) => rank(x) - rank(y));
  const firsts = ranked.filter(({ use }, at) => ranked.findIndex((each) => each.use.command === use.command) === at);
  return [...new Set([...firsts, ...ranked])].slice(0, MOST_MAKERS);
}

async function tryVariations({ prober, known, isOutOfTime }: SurveyParts): Promise<void> {
  await Promise.all(
    known.uses.map(async (use, at) => {
      for (const { aspect, condition } of variationsFor(known, use)) {
        const scenario = scenarioOf(known, use, { choices: [], variations: [condition] });
        const isTrusted = !OFTEN_REFUSED.includes(aspect) || at >= MOST_VARIED_USES || isOutOfTime();
        if (isTrusted || (await prober.behaviourOf("b", scenario)).isAccepted) use.variations.push(condition);
      }
    }),
  );
}

async function learn(commands: readonly Command[], parts: SurveyParts): Promise<void> {
  const surveys = commands.map((command) => new CommandSurvey(command, parts));
  const stages: ((survey: CommandSurvey) => Promise<Found[]>)[] = [
    (survey) => survey.plainUses(),
    (survey) => survey.usesWithOptions(),
    (survey) => survey.usesAfter(makersFor(survey, surveys)),
  ];
  for (const stage of stages) {
    const found = await Promise.all(surveys.map(stage));
    for (const [at, survey] of surveys.entries()) survey.adopt(found[at] ?? []);
    // Should time run out, it is better to know every use than every option of one.
    await Promise.all(surveys.map((survey) => survey.tryOptions(1)));
  }
  await Promise.all(surveys.map((survey) => survey.tryOptions(Infinity)));
  const { known, prober } = parts;
  if (known.uses.length === 0) {
    const said = surveys[0]?.complaint ? ` (${surveys[0].complaint})` : "";
    throw new UsageError(
      `--explore found no call that ${prober.pathOf("b")} accepts${said}. --input PATH gives it a file that it can ` +
        `read, words after -- go before the options of every call, and --timeout gives it more time. ${OTHER_WAYS}`,
    );
  }
  await tryVariations(parts);
  known.choices = surveys.flatMap((survey) => survey.result().choices);
  known.untried = surveys.flatMap((survey) => survey.result().untried);
}

function synonymsOf(commands: readonly Command[]): Record<string, string> {
  const pairs = commands.flatMap(({ options }) =>
    options.flatMap((option) => {
      const names = option.spellings.flatMap(({ name }) =>
        name === "-" ? [..."0123456789"].map((n) => `-${n}`) : name,
      );
      return names.map((name) => [name, usualSpelling(option).name]);
    }),
  );
  // Where subcommands disagree on a letter, the first has its way.
  return Object.fromEntries(pairs.toReversed());
}

export async function exploredSuite(spec: DiffSpec, preflight: Preflight): Promise<Suite> {
  const { a, b, env, command, ignore, explore } = spec;
  const deadline = performance.now() + 1000 * (explore?.surveySeconds ?? Infinity);
  const program = basename(a.path);
  const settings = { programs: [program], scripts: {}, origin: "explored" as const, limitMs: LIMIT_MS };
  const prober = new Prober({ a, b, env, ...settings }, preflight);

  const both = await bothDocumentations(prober, command.args);
  const versions = await Promise.all([versionOf(prober, "a", both[0].help), versionOf(prober, "b", both[1].help)]);
  prober.version = versions[1];
  const commands = await commandsOf(prober, command.args, both);
  const options = commands.flatMap((each) => each.options).length;
  preflight.log(`its documentation has ${plural(options, "option")} and ${plural(commands.length - 1, "subcommand")}`);

  const inputs = entriesOfInputs(spec.inputs);
  const exploration: Exploration = { program, inputs, uses: [], choices: [], untried: [] };
  const isOutOfTime = (): boolean => performance.now() > deadline;
  await learn(commands, { prober, known: exploration, data: dataAmong(inputs), isOutOfTime });
  const accepted = new Set(
    exploration.choices.map(({ name, uses }) => `${exploration.uses[uses[0] ?? 0]?.command} ${name}`),
  );
  preflight.log(
    `in ${prober.count} trials, B accepted ${plural(exploration.uses.length, "use")} and ${plural(accepted.size, "option")}`,
  );

  const replace = [...ignore, ...versionPatterns(...versions)].map((pattern): [string, string] => [pattern, ""]);
  return {
    ...{
      ...settings,
      exploration,
      reading: { ...PLAIN_READING, replace },
      loopArgs: [],
      synonyms: synonymsOf(commands),
    },
    scenarios: exploration.uses.map((use) => scenarioOf(exploration, use, { choices: [], variations: [] })),
    warnings: isOutOfTime()
      ? ["--timelimit has cut the trials short, so the same seed can give other scenarios. With --runs they are whole."]
      : [],
  };
}
