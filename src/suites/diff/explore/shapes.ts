// The operands that programs take, the plainest first.
import { operandGuesses } from "./values.js";

export interface Shape {
  operands: string[];
  isPiped: boolean;
}

/** A bar at the start pipes the data in. */
function shapes(...texts: string[]): Shape[] {
  return texts.map((text) => ({
    operands: text.split(" ").filter((word) => /[^|]/.test(word)),
    isPiped: text[0] === "|",
  }));
}

// biome-ignore format: a table
export const FILE_SHAPES = shapes(
  "{in}", "|", "{in} {out}", "{in} {outdir}", "{dir}", "{in} {other}", "{dir} {outdir}", "", "{out} {in}", "{out}",
);
/** For an option that no plain use takes. */
export const SPARE_SHAPES = shapes("{dir}", "{dir} {outdir}", "{in}", "|", "");
export const PRODUCT_SHAPES = shapes("{in}", "|", "{in} {out}", "{in} {outdir}");

/** For a synopsis with an operand that is no file: the shapes for each word that it could be. */
export function wordShapes(names: readonly string[], isFileFirst: boolean): Shape[][] {
  const [first, second] = names;
  if (first === undefined) return [];
  const [next] = second === undefined ? [] : operandGuesses(second);
  const withWord = ({ operands, isPiped }: Shape, word: string): Shape => ({
    operands: operands.map((each) => ({ WORD: word, NEXT: next ?? word })[each] ?? each),
    isPiped,
  });
  const all = isFileFirst
    ? shapes("{in} WORD", "{dir} WORD", "{out} WORD", "WORD")
    : shapes("WORD {in}", "| WORD", "WORD {dir}", "WORD {in} {other}", "WORD", "{out} WORD");
  const pairs = next === undefined ? [] : shapes("| WORD NEXT", "WORD NEXT {in}");
  return operandGuesses(first).map((word) => [...all, ...pairs].map((shape) => withWord(shape, word)));
}
