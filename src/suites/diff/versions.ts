// Two builds may differ in what they say of their versions, wherever they say it.
import { escapedPattern } from "../../host/glob.js";
import type { Prober, Side } from "./explore/prober.js";

const VERSION = /(?<![\d.])\d+(\.\d+)+/;

/** What the build says of its version: its number, and the line that holds it. */
export async function versionOf(prober: Prober, side: Side, help = ""): Promise<string[]> {
  const said = await prober.outputOf(side, [prober.program, "--version"]);
  const lines = [said, help].flatMap((text) => text.split("\n", 3));
  const line = lines.find((each) => VERSION.test(each));
  const [only = "", ...more] = said.trim().split("\n");
  // A version need not have a dot.
  if (line === undefined) return more.length === 0 && /\D.*\d/.test(only) ? [only] : [];
  return [line.trim(), VERSION.exec(line)?.[0] ?? ""];
}

/** Patterns for what the builds say of their versions, where that differs. */
export function versionPatterns(a: readonly string[], b: readonly string[]): string[] {
  const texts = [...a.filter((text) => !b.includes(text)), ...b.filter((text) => !a.includes(text))];
  return [...new Set(texts)]
    .sort((x, y) => y.length - x.length)
    .map((text) => `(?<![\\d.])${escapedPattern(text)}(?!\\.?\\d)`);
}
