// Stored values are checked and then used as they are, never rebuilt. So they keep their order of keys, and the
// fields that a later upset has added. A schema in this folder must therefore have no default and no transform.
import * as z from "zod";

/** The message names the field and never its value, which can be a secret. */
export class SchemaError extends Error {}

interface Issue {
  path: PropertyKey[];
  message: string;
}

/** Compiling pays only for a schema that checks many values. */
const USES_BEFORE_COMPILING = 200;
const validators = new WeakMap<z.ZodType, { schema: z.ZodType; uses: number }>();

function isValid(schema: z.ZodType, value: unknown): boolean {
  const validator = validators.get(schema) ?? { schema, uses: 0 };
  if (validator.uses === 0) validators.set(schema, validator);
  if (++validator.uses === USES_BEFORE_COMPILING) validator.schema = z.compile(schema);
  return z.validate(validator.schema, value);
}

export function firstIssue(schema: z.ZodType, value: unknown): Issue | undefined {
  if (isValid(schema, value)) return undefined;
  const [issue] = schema.safeParse(value, { reportInput: true }).error?.issues ?? [];
  if (!issue) return undefined;
  const isMissing = issue.code !== "custom" && issue.input === undefined;
  return { path: issue.path, message: isMissing ? "missing" : issue.message.replace(/^Invalid input: /, "") };
}

/** `name` is what the value is called in an error, as in `record.faults[0].bit: expected number, received string`. */
export function validated<T>(schema: z.ZodType<T, T>, value: unknown, name: string): T {
  const issue = firstIssue(schema, value);
  if (!issue) return value as T;
  const steps = issue.path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
  throw new SchemaError(`${name}${steps.join("")}: ${issue.message}`);
}
