// The types that options and users' files are checked against, with messages that can follow a key's name.
import { z } from "zod";
import { messageOf } from "../host/errors.js";

export const WORD = z.string("must be text").refine((value) => !value.includes("\0"), "must not hold a NUL character");
export const TEXT = WORD.min(1, "must not be empty");
export const FLAG = z.boolean("must be true or false");

export const PATTERN = TEXT.superRefine((value, context) => {
  try {
    new RegExp(value);
  } catch (error) {
    context.addIssue({ code: "custom", message: `must be a regular expression: ${messageOf(error)}` });
  }
});

export function wholeNumber(least: number, most: number): z.ZodNumber {
  const error = `must be a whole number from ${least} to ${most}`;
  return z.number({ error }).int({ error }).min(least, { error }).max(most, { error });
}

export function listOf<T extends z.ZodType>(item: T, most = 1000): z.ZodArray<T> {
  return z.array(item, "must be a list").max(most, `may have at most ${most} entries`);
}

/** In a file, one value needs no brackets. */
export function oneOrMore<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), listOf(item));
}

export function flagCase(key: string): string {
  return key.replaceAll(/[A-Z]/g, "-$&").toLowerCase();
}

export function camelCase(key: string): string {
  return key.replaceAll(/[-_](\w)/g, (_, letter: string) => letter.toUpperCase());
}
