import { z } from "zod";
import { UsageError } from "../host/errors.js";
import { nearMatches } from "../host/near-matches.js";
import { camelCase, flagCase } from "./option-types.js";

/** A table whose keys may be written as `skip-if`, `skip_if` or `skipIf`. */
export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const error = (issue: z.core.$ZodRawIssue): string => {
    if (issue.code !== "unrecognized_keys") return "must be a table";
    const key = flagCase(issue.keys[0] ?? "");
    const [near] = nearMatches(key, Object.keys(shape).map(flagCase));
    return `has no key "${key}"${near === undefined ? "" : `. Did you mean "${near}"?`}`;
  };
  const respelt = (value: unknown): unknown =>
    value?.constructor === Object || (value && Object.getPrototypeOf(value) === null)
      ? Object.fromEntries(Object.entries(value as object).map(([key, inner]) => [camelCase(key), inner]))
      : value;
  return z.preprocess(respelt, z.strictObject(shape, { error })) as z.ZodType<z.output<z.ZodObject<Shape>>>;
}

/** An error names the file and the key, as in `scenario 2, tree 1, "mode"`. */
export function checkedFile<T>(path: string, type: z.ZodType<T>, content: unknown): T {
  const { data, error } = type.safeParse(content, { reportInput: true });
  const issue = error?.issues[0];
  if (!issue) return data as T;
  const parts = issue.path.map((part) => (typeof part === "number" ? ` ${part + 1}` : `, "${flagCase(String(part))}"`));
  const isMissing = issue.code === "invalid_type" && issue.input === undefined;
  throw new UsageError(`${path}${parts.join("")} ${isMissing ? "is missing. It " : ""}${issue.message}`);
}
