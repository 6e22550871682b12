// Finds out which values B accepts for one option, and with which uses.
import type { Choice, Use } from "../../../schemas/exploration.js";
import { type Option, usualSpelling } from "./help-options.js";
import { type Candidate, candidatesOf, offeredIn, type Texts, untriedOf, withInput } from "./option-candidates.js";
import type { Behaviour, Side } from "./prober.js";

const MOST_VALUES = 10;
/** With a later use, an option that has been refused so far gets this many more tries. */
const MOST_RETRIES = 3;
const NO_OPTION = "--qz-qz";
const LACKS = /unknown|unrecogni|unexpected|invalid|illegal|usage|ambiguous/i;

export interface Trials {
  probe(use: Use, choices: Choice[], side: Side): Promise<Behaviour>;
  isOutOfTime(): boolean;
}

/** A use, how B behaves in it, and its place among all uses. */
export interface Plain {
  use: Use;
  behaviour: Behaviour;
  index: number;
}

function note(choice: Choice, { signature, creates }: Behaviour, plain: Plain): void {
  choice.uses.push(plain.index);
  choice.acts ||= signature !== plain.behaviour.signature;
  choice.creates = [
    ...new Set([...choice.creates, ...creates.filter((path) => !plain.behaviour.creates.includes(path))]),
  ];
}

export class OptionSurvey {
  readonly option: Option;
  /** It stands before the subcommand. */
  readonly isGlobal: boolean;
  /** Empty until B has accepted it. */
  readonly choices: Choice[] = [];
  hangs = false;
  readonly #texts: Texts;
  readonly #trials: Trials;
  #isCutShort = false;
  #takesAnyWord = false;

  constructor(option: Option, isGlobal: boolean, texts: Texts, trials: Trials) {
    this.option = option;
    this.isGlobal = isGlobal;
    this.#texts = texts;
    this.#trials = trials;
  }

  /** With the first use that takes the option, all its values are tried. With the others, one stands for all. */
  async tryWith(plain: Plain, isFirstUse: boolean): Promise<void> {
    const { use, index } = plain;
    if (this.option.spellings.some(({ name }) => use.required[0]?.split("=")[0] === name)) return;
    const [first, ...others] = this.choices;
    if (!first) return this.#tryValues(plain, isFirstUse ? Infinity : MOST_RETRIES);

    const behaviour = await this.#behaviourWith(first, use, true);
    if (behaviour?.isAccepted) {
      note(first, behaviour, plain);
      for (const choice of others.filter(({ uses }) => uses[0] === first.uses[0])) choice.uses.push(index);
      return;
    }
    if (this.#isCutShort && !use.after) first.uses.push(index);
    // The option that names what one use writes can name what the next one reads.
    const words = use.after && withInput(first);
    if (words) await this.#tryCandidate({ words, isShared: true }, plain);
  }

  /** Where time has cut the survey short, an option that was not tried is taken on trust. */
  untried(firstUse: number | undefined): Choice[] {
    const { option, choices } = this;
    if (choices.length > 0) return untriedOf(option, choices, this.#texts.documentedByA, this.#takesAnyWord);
    const candidate = this.#isCutShort ? candidatesOf(option, this.#texts).find(({ isShared }) => isShared) : undefined;
    return candidate && firstUse !== undefined ? [{ ...this.#choiceOf(candidate.words), uses: [firstUse] }] : [];
  }

  async #tryValues(plain: Plain, mostRefusals: number): Promise<void> {
    const candidates = candidatesOf(this.option, this.#texts);
    for (const [at, candidate] of candidates.entries()) {
      if (this.choices.length === MOST_VALUES || (this.choices.length === 0 && at === mostRefusals)) break;
      // The words of its description are values only if the option is choosy.
      if (candidate.isNamed && this.#takesAnyWord) continue;
      const behaviour = await this.#tryCandidate(candidate, plain);
      if (!behaviour || !candidate.isArbitrary) continue;
      this.#takesAnyWord = behaviour.isAccepted;
      if (behaviour.isAccepted && this.choices.length > 1) this.choices.pop();
      const offered = behaviour.isAccepted ? [] : offeredIn(behaviour.stderr, this.option, this.#texts.documentedByA);
      const isNew = ({ words }: Candidate): boolean => !candidates.some((each) => each.words.join() === words.join());
      candidates.splice(at + 1, 0, ...offered.filter(isNew));
    }
  }

  async #tryCandidate(
    { words, isShared }: Pick<Candidate, "words" | "isShared">,
    plain: Plain,
  ): Promise<Behaviour | undefined> {
    const known = this.choices.find((each) => each.words.join() === words.join());
    const choice = known ?? this.#choiceOf(words);
    const behaviour = await this.#behaviourWith(choice, plain.use, isShared);
    if (!behaviour?.isAccepted) return behaviour;
    note(choice, behaviour, plain);
    if (!known) this.choices.push(choice);
    return behaviour;
  }

  /** B's. Undefined if it was not tried, or if A does not know it. */
  async #behaviourWith(choice: Choice, use: Use, isShared: boolean): Promise<Behaviour | undefined> {
    const { probe, isOutOfTime } = this.#trials;
    this.#isCutShort ||= !this.hangs && isOutOfTime();
    if (this.hangs || this.#isCutShort) return undefined;
    const behaviour = await probe(use, [choice], "b");
    this.hangs = behaviour.timedOut;
    return isShared || !behaviour.isAccepted || (await this.#isKnownToA(choice, use)) ? behaviour : undefined;
  }

  /** To fail on an option is not to lack it, if A fails in another way on one that nobody has. */
  async #isKnownToA(choice: Choice, use: Use): Promise<boolean> {
    const { probe } = this.#trials;
    const own = await probe(use, [choice], "a");
    if (own.isAccepted || typeof own.status === "string") return true;
    const words = choice.words.flatMap((word) => word.replace(/^-+/, "").split("="));
    const isBlamed = words.some((word) =>
      own.complaint.split(/[^\w-]+/).some((said) => said.replace(/^-+/, "") === word),
    );
    if (isBlamed || LACKS.test(own.complaint) || own.status === 0) return false;
    const unknown = await probe(use, [{ ...choice, words: [NO_OPTION] }], "a");
    return own.status !== unknown.status;
  }

  #choiceOf(words: string[]): Choice {
    return {
      name: usualSpelling(this.option).name,
      words,
      isGlobal: this.isGlobal,
      uses: [],
      acts: false,
      creates: [],
    };
  }
}
