import { PLACEHOLDER } from "./scenario.js";

/** One word of a POSIX shell, whatever it holds. */
export function quote(text: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** As `quote`, with each placeholder as the variable of its name. */
export function quoteExpanding(text: string): string {
  const parts = text.split(PLACEHOLDER).map((part, index) => (index % 2 ? `"$${part}"` : part && quote(part)));
  return parts.join("") || "''";
}
