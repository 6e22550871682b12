// Finds out, for the program or one of its subcommands, which calls B accepts.
import type { Choice, Data, Exploration, Use } from "../../../schemas/exploration.js";
import { ownDataFor } from "./files.js";
import { type Option, usualSpelling } from "./help-options.js";
import { candidatesOf, type Texts } from "./option-candidates.js";
import { OptionSurvey, type Plain } from "./option-survey.js";
import type { Behaviour, Prober, Side } from "./prober.js";
import { PRINTED, scenarioOf } from "./scenarios.js";
import { FILE_SHAPES, PRODUCT_SHAPES, type Shape, SPARE_SHAPES, wordShapes } from "./shapes.js";

/** Of the program itself, and of a subcommand, at each stage. */
const MOST_USES = { alone: 6, subcommand: 3 };
const MOST_REQUIRED = 30;
/** A call that has timed out costs seconds, and the next of its kind will too. */
const MOST_TIMEOUTS = 3;
const FOR_FOLDERS = /recurs/i;
const FOR_PRODUCTS = /\b(revers|revert|decod|decompress|decrypt|extract|unpack|uncompress|verif)/i;

export interface Command extends Texts {
  words: string[];
  isSubcommand: boolean;
  options: Option[];
  /** The program's own, which stand before a subcommand. */
  globals: Option[];
  /** The names of the operands that are no files. */
  wordOperands: string[];
  /** A file stands before those. */
  isFileFirst: boolean;
}

export type Found = Omit<Plain, "index">;

export interface SurveyParts {
  prober: Prober;
  /** It grows as the survey goes on. */
  known: Exploration;
  /** The user's files. */
  data: Data[];
  isOutOfTime(): boolean;
}

export class CommandSurvey {
  readonly command: Command;
  /** With their places among all uses. */
  readonly found: Plain[] = [];
  /** What B said of the first call that it refused. */
  complaint = "";
  readonly #parts: SurveyParts;
  readonly #options: OptionSurvey[];
  readonly #most: number;
  #timeouts = 0;
  #triedUses = 0;

  constructor(command: Command, parts: SurveyParts) {
    this.command = command;
    this.#parts = parts;
    this.#most = command.isSubcommand ? MOST_USES.subcommand : MOST_USES.alone;
    const trials = { probe: this.#probe.bind(this), isOutOfTime: parts.isOutOfTime };
    this.#options = [...command.options, ...command.globals].map(
      (option) => new OptionSurvey(option, !command.options.includes(option), command, trials),
    );
  }

  /** Calls with no option. Each of the user's files is tried, and the explorer's own until one is read. */
  async plainUses(): Promise<Found[]> {
    const { data: theirs } = this.#parts;
    const lists: Found[][] = [];
    for (const data of [...theirs, ...ownDataFor(this.command.help)]) {
      const isRead = lists.flat().some(({ use, behaviour }) => behaviour.hasEffect && this.#readsData(use));
      if (!data.isInput && isRead) break;
      lists.push(await this.#usesWith(data, lists.length > 0 && isRead));
    }
    // Each input gets its best use, before any gets more.
    const ranked = [...lists.flatMap((list) => list.slice(0, 1)), ...lists.flatMap((list) => list.slice(1))];
    const useful = ranked.filter(({ behaviour }) => behaviour.hasEffect);
    const reading = useful.filter(({ use }) => this.#readsData(use));
    const own = useful.filter((each) => !reading.includes(each) && each.use.data === useful[0]?.use.data);
    const best = useful.length > 0 ? [...reading, ...own] : ranked.slice(0, 2);
    return best.slice(0, this.#most + Math.max(0, theirs.length - 1));
  }

  /** Calls that work only with an option, such as one that names the action, or that descends into folders. */
  usesWithOptions(): Promise<Found[]> {
    const data = this.found[0]?.use.data ?? this.#parts.data[0] ?? (ownDataFor(this.command.help)[0] as Data);
    const has = (shape: Shape): boolean =>
      this.found.some(({ use }) => use.isPiped === shape.isPiped && use.operands.join() === shape.operands.join());
    const calls = SPARE_SHAPES.filter((shape) => !has(shape)).map((shape) => this.#call(shape, data));
    return this.#usesRequiring(FOR_FOLDERS, [calls], true);
  }

  /** Calls that take what another has made. */
  async usesAfter(makers: readonly Plain[]): Promise<Found[]> {
    const attempts = makers.flatMap(({ use, behaviour, index }) => {
      const [made] = behaviour.creates;
      const isSetUp = use.command.join() !== this.command.words.join() && !this.#readsData(use);
      const shapes = isSetUp ? FILE_SHAPES : PRODUCT_SHAPES;
      const product = isSetUp ? undefined : (made ?? PRINTED);
      return (isSetUp ? [true] : [false, true]).map((keepsInput) =>
        shapes.map((shape) => ({
          ...this.#call(shape, use.data),
          after: { use: index, product, isStdout: !isSetUp && made === undefined, keepsInput },
        })),
      );
    });
    const isIdle = !this.found.some(({ behaviour }) => behaviour.hasEffect);
    const plain = isIdle ? await this.#firstAccepted(attempts, []) : [];
    const withOptions = plain.length > 0 ? [] : await this.#usesRequiring(FOR_PRODUCTS, attempts, false);
    const found = [...plain, ...withOptions].slice(0, this.#most);
    // A program may read what it has written itself, as a formatter does.
    return found.length > 0 ? found : (await this.#firstAccepted(attempts, [])).slice(0, 1);
  }

  /** Call it for one command after another, so that the numbers of the uses do not depend on which was quicker. */
  adopt(found: readonly Found[]): void {
    const { uses } = this.#parts.known;
    for (const { use, behaviour } of found) {
      const made = use.after && uses[use.after.use]?.creates;
      const creates = behaviour.creates.filter((path) => path !== use.after?.product && !made?.includes(path));
      const adopted = { ...use, creates, expectExit: behaviour.expectExit, variations: [] };
      this.found.push({ use: adopted, behaviour, index: uses.length });
      uses.push(adopted);
    }
  }

  /** Tries each option with the first `count` uses, where it has not yet. */
  async tryOptions(count: number): Promise<void> {
    const uses = this.found.slice(this.#triedUses, count);
    this.#triedUses += uses.length;
    await Promise.all(
      this.#options.map(async (survey) => {
        for (const found of survey.isGlobal ? uses.slice(0, 1) : uses)
          await survey.tryWith(found, found === this.found[0]);
      }),
    );
  }

  result(): Pick<Exploration, "choices" | "untried"> {
    return {
      choices: this.#options.flatMap(({ choices }) => choices),
      untried: this.#options.flatMap((each) => each.untried(this.found[0]?.index)),
    };
  }

  #readsData({ isPiped, operands }: Use): boolean {
    return isPiped || operands.includes("{in}") || operands.includes("{dir}");
  }

  #call({ operands, isPiped }: Shape, data: Data): Use {
    const command = this.command.words;
    return { command, required: [], operands, isPiped, data, creates: [], expectExit: [], variations: [] };
  }

  async #probe(use: Use, choices: Choice[] = [], side: Side = "b"): Promise<Behaviour> {
    const { prober, known } = this.#parts;
    const behaviour = await prober.behaviourOf(side, scenarioOf(known, use, { choices, variations: [] }));
    if (!behaviour.isAccepted) this.complaint ||= behaviour.complaint;
    return behaviour;
  }

  /** In order, as a program that waits would wait in each. */
  async #accepted(calls: readonly Use[]): Promise<Found[]> {
    const found: Found[] = [];
    for (const use of calls) {
      const isPointless =
        this.#timeouts >= MOST_TIMEOUTS || (this.#parts.isOutOfTime() && this.#parts.known.uses.length > 0);
      if (isPointless) break;
      const behaviour = await this.#probe(use);
      if (behaviour.timedOut) this.#timeouts++;
      if (behaviour.isAccepted) found.push({ use, behaviour });
    }
    return found;
  }

  async #usesWith(data: Data, isBrief: boolean): Promise<Found[]> {
    const callsOf = (shapes: readonly Shape[]): Use[] => shapes.map((shape) => this.#call(shape, data));
    const withWords: Found[] = [];
    for (const shapes of wordShapes(this.command.wordOperands, this.command.isFileFirst)) {
      if (withWords.length > 0 && withWords.length >= this.#most) break;
      // The first word that works is tried in every shape, and the others in the first.
      const [lead] = await this.#accepted(callsOf(shapes.slice(0, 1)));
      const isFirst = withWords.length === 0 && (lead !== undefined || shapes[0]?.operands.includes("a"));
      const more = isFirst ? await this.#accepted(callsOf(shapes.slice(1))) : [];
      withWords.push(...[...(lead ? [lead] : []), ...more].filter(({ behaviour }) => behaviour.hasEffect));
    }
    const needsWord = withWords.some(({ use }) => this.#readsData(use));
    const withFiles = needsWord ? [] : await this.#accepted(callsOf(isBrief ? FILE_SHAPES.slice(0, 2) : FILE_SHAPES));
    const all = [...withWords, ...withFiles];
    // A pipe or a last operand that changes nothing is not looked at.
    const isShorter = (other: Use, use: Use): boolean =>
      !other.isPiped && other.operands.join() === (use.isPiped ? use.operands : use.operands.slice(0, -1)).join();
    const distinct = all.filter(
      ({ use, behaviour }) =>
        !all.some(
          (other) =>
            other.use !== use && isShorter(other.use, use) && other.behaviour.signature === behaviour.signature,
        ),
    );
    // To a program that reads stdin, no operand is only an empty input.
    const readsStdin = distinct.some(({ use }) => use.isPiped && use.operands.length === 0);
    return distinct.filter(({ use }) => !readsStdin || use.isPiped || use.operands.length > 0);
  }

  /** Of the first list of calls in which B accepts any. */
  async #firstAccepted(attempts: readonly Use[][], required: string[]): Promise<Found[]> {
    for (const calls of attempts) {
      const found = await this.#accepted(calls.map((use) => ({ ...use, required })));
      if (found.length > 0) return found;
    }
    return [];
  }

  /** With the options that B has refused so far, and those whose description is `promising`. */
  async #usesRequiring(promising: RegExp, attempts: readonly Use[][], needsEffect: boolean): Promise<Found[]> {
    const isPromising = ({ option }: OptionSurvey): boolean =>
      (option.placeholders.length === 0 || option.isValueOptional) &&
      promising.test(`${usualSpelling(option).name} ${option.description.trim().slice(0, 60)}`);
    const own = this.#options.filter(({ isGlobal, hangs }) => !isGlobal && !hangs);
    const states = new Set([
      ...own.filter(isPromising).slice(0, 3),
      ...own.filter(({ choices }) => choices.length === 0),
    ]);
    const lists: Found[][] = [];
    for (const { option } of [...states].slice(0, this.command.isSubcommand ? this.#most * 2 : MOST_REQUIRED)) {
      const [candidate] = candidatesOf(option, this.command);
      if (lists.length === this.#most || !candidate) break;
      const accepted = await this.#firstAccepted(attempts, candidate.words);
      const found = accepted.filter(({ behaviour }) => behaviour.hasEffect || !needsEffect);
      const [first] = found;
      if (first && (candidate.isShared || (await this.#probe(first.use, [], "a")).isAccepted)) lists.push(found);
    }
    const ranked = [...(lists[0] ?? []).slice(0, 2), ...lists.slice(1).flatMap((list) => list.slice(0, 1))];
    return ranked.slice(0, this.found.length === 0 ? this.#most : Math.ceil((2 * this.#most) / 3));
  }
}
