import { z } from "zod";
import { listOf, oneOrMore, PATTERN, TEXT } from "../../campaign/option-types.js";
import { checkedFile, table } from "../../campaign/user-file.js";
import { readToml } from "../../host/toml.js";
import type { Allowance } from "./allowlist.js";

/** A number, such as an exit status, matches itself alone. */
const VALUE = z.preprocess((value) => (typeof value === "number" ? `^${value}$` : value), PATTERN);

const ALLOWLIST = table({
  allow: listOf(
    table({
      reason: TEXT.trim().min(1, "must not be empty"),
      observable: oneOrMore(TEXT),
      scenario: TEXT.optional(),
      lane: TEXT.optional(),
      path: TEXT.optional(),
      args: oneOrMore(TEXT).optional(),
      a: VALUE.optional(),
      b: VALUE.optional(),
    }),
  ).default([]),
});

export function readAllowlist(path: string): Allowance[] {
  return checkedFile(path, ALLOWLIST, readToml(path)).allow;
}
