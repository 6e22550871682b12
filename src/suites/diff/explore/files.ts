// The files that the explorer gives a program, where the user has none that it takes.
import type { Data } from "../../../schemas/exploration.js";
import type { Entry } from "../../../schemas/scenario.js";

const TEXT = `10 pear green,round
2 apple red,round
2 apple red,round
-3.5 Banana\tyellow,long

100 fig: a very long line that goes on and on, so that a program which folds or cuts lines has something to do
  7 cherry  red,small 
1K Pear café
0x1F date 2021-02-03
`;
const OPENING = 300;
const JSON_TEXT = `{"name": "pear", "count": 10, "price": 1.5, "tags": ["green", "café"], "seller": {"id": null, "open": true}}\n`;
const CSV = 'name,count,price\npear,10,1.5\napple,2,0.25\n"fig, dried",100,\n';
const NUMBERS = "10\n2\n2\n300\n4096\n1000000\n";

export const OWN_DATA: Data[] = [
  { path: "data.txt", text: TEXT, isInput: false },
  { path: "data.json", text: JSON_TEXT, isInput: false },
  { path: "data.csv", text: CSV, isInput: false },
  { path: "numbers.txt", text: NUMBERS, isInput: false },
];

/** First the format that the help starts by naming, if it does. */
export function ownDataFor(help: string): Data[] {
  const words: string[] =
    help
      .slice(0, OPENING)
      .toLowerCase()
      .match(/(?<![\w-])[a-z]+/g) ?? [];
  const isNamed = ({ path }: Data): boolean => words.includes(path.split(".")[1] ?? "");
  return [...OWN_DATA.filter(isNamed), ...OWN_DATA.filter((each) => !isNamed(each))];
}

/** Not what a new file would get, so that it shows whether a program keeps it. */
export const DATA_MODE = 0o640;

/** Of the same kind, and not the same. */
export function otherText(text: string): string {
  return text.replace("10", "11").replace("apple", "lemon");
}

/** Relative to the folder. */
export function folderOf({ path, text = TEXT }: Data): Entry[] {
  const extension = /\.\w+$/.exec(path)?.[0] ?? "";
  return [
    { path: `one${extension}`, text, mode: DATA_MODE },
    { path: `sub/two${extension}`, text: otherText(text) },
    { path: "sub", type: "dir", mode: 0o750 },
  ];
}
