// Which scenario each run of an exploration gets: the plain ones first, and then ever more at random.
import { uniformInt } from "pure-rand/distribution/uniformInt";
import { pick, type Rng } from "../../../campaign/seeds.js";
import { minimise } from "../../../experiments/differential/shrink.js";
import type { Explorer } from "../../../experiments/differential/spec.js";
import type { Choice, Exploration, Recipe, Use } from "../../../schemas/exploration.js";
import type { Scenario } from "../../../schemas/scenario.js";
import { scenarioOf, variationsFor } from "./scenarios.js";
import { OUTPUT_EXISTS } from "./variations.js";

/**
 * Each is drawn from these lists, so what stands there twice is twice as likely. Eight options try 28 pairs at once,
 * and shrinking finds the pair that matters.
 */
const OPTION_COUNTS = [1, 2, 2, 3, 3, 4, 5, 6, 8];
const VARIATION_COUNTS = [0, 1, 2, 2, 3, 3, 4, 5];
const WEIGHT_OF_ACTING = 3;
/** One in so many. */
const ODDS = { refusedVariation: 12, forFirst: 4, randomAmongSystematic: 3 };

interface Agenda {
  /** Each use, and each option alone. */
  opening: Recipe[];
  systematic: Recipe[];
}

const agendas = new WeakMap<Exploration, Agenda>();

/** The first of each list, then the second of each, and so on. */
function inTurns<T>(lists: readonly (readonly T[])[]): T[] {
  const longest = Math.max(0, ...lists.map(({ length }) => length));
  return Array.from({ length: longest }, (_, at) => lists.flatMap((list) => list.slice(at, at + 1))).flat();
}

/** The values of each option of each subcommand. */
function byOption(choices: readonly Choice[]): Choice[][] {
  const groups = new Map<string, Choice[]>();
  for (const choice of choices) {
    const key = `${choice.name} ${choice.uses[0]}`;
    groups.set(key, [...(groups.get(key) ?? []), choice]);
  }
  return [...groups.values()];
}

function agendaOf(known: Exploration): Agenda {
  const { uses, choices, untried } = known;
  const recipe = (use: number, choice?: Choice, variation?: string): Recipe => ({
    ...{ use, choices: choice ? [choice] : [] },
    variations: variation === undefined ? [] : [variation],
  });
  const alone = (choice: Choice): Recipe => recipe(choice.uses[0] as number, choice);
  const options = byOption(choices);
  const firsts = options.map(([first]) => first as Choice);

  const varied = uses.map((use, at) => variationsFor(known, use).map((each) => recipe(at, undefined, each.condition)));
  const elsewhere = firsts.map((choice) => choice.uses.slice(1).map((use) => recipe(use, choice)));
  const ontoOutput = inTurns(options).map((choice) =>
    choice.uses
      .filter((use) => uses[use]?.creates.length || choice.creates.length > 0)
      // Where B refuses to overwrite, few options change that, and one use shows which.
      .filter((use, at) => at === 0 || uses[use]?.variations.includes(OUTPUT_EXISTS))
      .map((use) => recipe(use, choice, OUTPUT_EXISTS)),
  );
  const roundTrips = uses.map(({ after }, at) =>
    choices
      .filter((choice) => after && choice.acts && choice.uses.includes(after.use))
      .map((choice) => ({ ...recipe(at, choice), isForFirst: true })),
  );
  const edges = byOption(untried).map((group) => group.map(alone));
  return {
    opening: [...uses.map((_, at) => recipe(at)), ...inTurns(options).map(alone)],
    systematic: inTurns([varied.slice(0, 1), varied.slice(1), elsewhere, ontoOutput, roundTrips, edges].map(inTurns)),
  };
}

function oneIn(rng: Rng, odds: number): boolean {
  return uniformInt(rng, 1, odds) === 1;
}

function randomChoices(rng: Rng, { choices }: Exploration, use: number): Choice[] {
  const options = byOption(choices.filter((choice) => choice.uses.includes(use)));
  const weighted = options.flatMap((group) => Array(group.some(({ acts }) => acts) ? WEIGHT_OF_ACTING : 1).fill(group));
  const count = options.length === 0 ? 0 : pick(rng, OPTION_COUNTS);
  return [...new Set<Choice[]>(Array.from({ length: count }, () => pick(rng, weighted)))].map((group) =>
    pick(rng, group),
  );
}

function randomVariations(rng: Rng, known: Exploration, use: Use, choices: readonly Choice[]): string[] {
  // What B has refused with no option, an option can make right.
  const tried = new Set(variationsFor(known, use));
  const isBold = oneIn(rng, ODDS.refusedVariation);
  let open = variationsFor(known, use, choices).filter(
    (each) => isBold || !tried.has(each) || use.variations.includes(each.condition),
  );
  const picked: string[] = [];
  for (let count = pick(rng, VARIATION_COUNTS); count > 0 && open.length > 0; count--) {
    const aspect = pick(rng, [...new Set(open.map((each) => each.aspect))]);
    const members = open.filter((each) => each.aspect === aspect);
    picked.push(pick(rng, members).condition);
    open = open.filter((each) => each.aspect !== aspect);
  }
  return picked;
}

function randomRecipe(rng: Rng, known: Exploration): Recipe {
  const index = uniformInt(rng, 0, known.uses.length - 1);
  const use = known.uses[index] as Use;
  const first = use.after && oneIn(rng, ODDS.forFirst) ? use.after.use : undefined;
  const choices = randomChoices(rng, known, first ?? index);
  const variations = randomVariations(rng, known, use, first === undefined ? choices : []);
  return { use: index, choices, variations, ...(first !== undefined && { isForFirst: true }) };
}

function recipeOfRun(known: Exploration, index: number, rng: Rng): Recipe {
  const agenda = agendas.get(known) ?? agendaOf(known);
  agendas.set(known, agenda);
  const later = index - agenda.opening.length;
  if (later < 0) return agenda.opening[index] as Recipe;
  const randoms = Math.floor((later + 1) / ODDS.randomAmongSystematic);
  const isRandom = (later + 1) % ODDS.randomAmongSystematic === 0;
  return (isRandom ? undefined : agenda.systematic[later - randoms]) ?? randomRecipe(rng, known);
}

function scenarioFrom(known: Exploration, recipe: Recipe): Scenario {
  return scenarioOf(known, known.uses[recipe.use] as Use, recipe);
}

export const explorer: Explorer = {
  plan(known, index, rng) {
    const recipe = recipeOfRun(known, index, rng);
    return { scenario: scenarioFrom(known, recipe), recipe };
  },
  plainest(known, recipe, holds) {
    const variations = minimise(recipe.variations, (rest) =>
      holds(scenarioFrom(known, { ...recipe, variations: rest })),
    );
    const plainer = { ...recipe, variations };
    const choices = minimise(recipe.choices, (rest) => holds(scenarioFrom(known, { ...plainer, choices: rest })));
    return scenarioFrom(known, { ...plainer, choices, isForFirst: recipe.isForFirst && choices.length > 0 });
  },
};
