// What `upset diff --explore` has learnt of a program. A word can hold a slot for a path, such as `{in}`.
import * as z from "zod";
import { ENTRY } from "./scenario.js";

const WORDS = z.array(z.string());

/** What `{in}` names. Of one of the user's files, `text` is a copy, if it is short. */
const DATA = z.object({ path: z.string(), text: z.string().optional(), isInput: z.boolean() });
export type Data = z.infer<typeof DATA>;

/** One way to call the program. */
const CALL = z.object({
  /** The subcommand, after what the user has put before it. */
  command: WORDS,
  /** The options that it cannot do without. */
  required: WORDS,
  operands: WORDS,
  isPiped: z.boolean(),
  data: DATA,
});
export type Call = z.infer<typeof CALL>;

/** A call that B accepts. */
const USE = z.object({
  ...CALL.shape,
  /** Another use comes first. `{in}` then names its product, if it has one: a file, or its stdout. */
  after: z
    .object({ use: z.number(), product: z.string().optional(), isStdout: z.boolean(), keepsInput: z.boolean() })
    .optional(),
  /** The files that it makes. */
  creates: WORDS,
  expectExit: z.array(z.number()),
  /** The variations of it that B accepts too. */
  variations: WORDS,
});
export type Use = z.infer<typeof USE>;

/** An option with its value. */
const CHOICE = z.object({
  name: z.string(),
  words: WORDS,
  /** It stands before the subcommand. */
  isGlobal: z.boolean(),
  /** Those with which B accepts it. */
  uses: z.array(z.number()),
  /** Whether it was seen to change what B does. */
  acts: z.boolean(),
  creates: WORDS,
});
export type Choice = z.infer<typeof CHOICE>;

export const EXPLORATION = z.object({
  program: z.string(),
  inputs: z.array(ENTRY),
  uses: z.array(USE),
  choices: z.array(CHOICE),
  /** Numbers at their edges, and other spellings. They have not been tried, so each is used alone. */
  untried: z.array(CHOICE),
});
export type Exploration = z.infer<typeof EXPLORATION>;

/** What a scenario is made from. */
export const RECIPE = z.object({
  use: z.number(),
  choices: z.array(CHOICE),
  variations: WORDS,
  /** The choices go to the use that comes first. */
  isForFirst: z.boolean().optional(),
});
export type Recipe = z.infer<typeof RECIPE>;
