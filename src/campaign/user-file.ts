import * as z from "zod";
import { UsageError } from "../host/errors.js";
import { nearMatches } from "../host/near-matches.js";
import { camelCase, flagCase } from "./option-types.js";

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** The format's own keys are held in camel case. Others, such as the name of a variable, stay as they are. */
function keyAsWritten(key: string): string {
  return /^[a-z]+([A-Z][a-z]+)*$/.test(key) ? flagCase(key) : key;
}

function respelt(value: unknown, context: z.RefinementCtx): unknown {
  if (!isTable(value)) return value;
  const spellings = new Map<string, string>();
  for (const spelling of Object.keys(value)) {
    const earlier = spellings.get(camelCase(spelling));
    if (earlier !== undefined) context.addIssue(`has "${earlier}" and "${spelling}", which are the same key`);
    spellings.set(camelCase(spelling), spelling);
  }
  return Object.fromEntries([...spellings].map(([key, spelling]) => [key, value[spelling]]));
}

/** A table whose keys may be written as `skip-if`, `skip_if` or `skipIf`. */
export function table<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const error = (issue: z.core.$ZodRawIssue): string => {
    if (issue.code !== "unrecognized_keys") return "must be a table";
    const [first = ""] = issue.keys;
    const key = keyAsWritten(first);
    const [near] = nearMatches(key, Object.keys(shape).map(flagCase));
    return `has no key "${key}"${near === undefined ? "" : `. Did you mean "${near}"?`}`;
  };
  return z.preprocess(respelt, z.strictObject(shape, { error })) as z.ZodType<z.output<z.ZodObject<Shape>>>;
}

/** An error names the file and the key, as in `scenario 2, tree 1, "mode"`. */
export function checkedFile<T>(path: string, type: z.ZodType<T>, content: unknown): T {
  const { data, error } = type.safeParse(content, { reportInput: true });
  const issue = error?.issues[0];
  if (!issue) return data as T;
  const parts = issue.path.map((part) =>
    typeof part === "number" ? ` ${part + 1}` : `, "${keyAsWritten(String(part))}"`,
  );
  const isMissing = issue.code === "invalid_type" && issue.input === undefined;
  throw new UsageError(`${path}${parts.join("")} ${isMissing ? "is missing. It " : ""}${issue.message}`);
}
