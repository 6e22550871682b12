import { quote } from "../../host/shell.js";
import { PLACEHOLDER } from "./scenario.js";

/** As `quote`, with each placeholder as the variable of its name. */
export function quoteExpanding(text: string): string {
  const parts = text.split(PLACEHOLDER).map((part, index) => (index % 2 ? `"$${part}"` : part && quote(part)));
  return parts.join("") || "''";
}
