// The tree of an explored scenario, and the path that each slot stands for.
import type { Call, Exploration } from "../../../schemas/exploration.js";
import type { Entry } from "../../../schemas/scenario.js";
import { DATA_MODE, folderOf, OWN_DATA, otherText } from "./files.js";
import type { Setting } from "./variations.js";

export const SLOT = /\{(in|other|dir|out|outdir|list)\}/g;
export type Slot = "in" | "other" | "dir" | "out" | "outdir" | "list";

export interface Layout {
  tree: Entry[];
  paths: Record<Slot, string>;
}

export function slotsIn(words: readonly string[]): Set<Slot> {
  return new Set(words.flatMap((word) => [...word.matchAll(SLOT)].map(([, slot]) => slot as Slot)));
}

/** The file or folder that a call works on. One with no path works on stdin, or on the working folder. */
export function subjectOf({ required, operands }: Call): "in" | "dir" {
  const slots = slotsIn([...required, ...operands]);
  return slots.has("dir") && !slots.has("in") ? "dir" : "in";
}

function isUnder(path: string, top: string): boolean {
  return path === top || path.startsWith(`${top}/`);
}

function moved(tree: readonly Entry[], from: string, to: string): Entry[] {
  const move = (path: string): string => (isUnder(path, from) ? to + path.slice(from.length) : path);
  return tree.map((entry) => ({
    ...entry,
    path: move(entry.path),
    ...(entry.type === "hardlink" && { target: move(entry.target ?? "") }),
  }));
}

function within(folder: string, entries: readonly Entry[]): Entry[] {
  const marked = entries.map((entry) => ({
    ...entry,
    path: `./${entry.path}`,
    ...(entry.type === "hardlink" && { target: `./${entry.target}` }),
  }));
  return moved(marked, ".", folder);
}

/** The user's inputs, and of the explorer's own files those that `slots` name. */
function plainLayout({ inputs }: Pick<Exploration, "inputs">, call: Call, slots: ReadonlySet<Slot>): Layout {
  const { data } = call;
  const text = data.text ?? OWN_DATA[0]?.text ?? "";
  const free = (name: string): string => (inputs.some(({ path }) => path === name) ? free(`own-${name}`) : name);
  const tops = inputs.filter(({ path }) => !path.includes("/"));
  const theirFolder = tops.find(({ type }) => type === "dir")?.path;
  const theirOther = tops.find(({ type, path }) => type === "file" && path !== data.path && data.isInput)?.path;
  const paths = {
    in: data.isInput ? data.path : free(data.path),
    other: theirOther ?? free(`other${/\.\w+$/.exec(data.path)?.[0] ?? ""}`),
    dir: theirFolder ?? free("folder"),
    ...{ out: free("out"), outdir: free("target"), list: free("list") },
  };
  const hasFolder = slots.has("dir") || (call.operands.length === 0 && !call.isPiped);
  const tree: Entry[] = [
    ...inputs,
    ...(data.isInput || subjectOf(call) === "dir" ? [] : [{ path: paths.in, text, mode: DATA_MODE }]),
    ...(slots.has("other") && theirOther === undefined ? [{ path: paths.other, text: otherText(text) }] : []),
    ...(hasFolder && theirFolder === undefined ? within(paths.dir, folderOf(data)) : []),
    ...(slots.has("outdir") ? [{ path: paths.outdir, type: "dir" as const }] : []),
  ];
  return { tree, paths };
}

function changed(tree: readonly Entry[], path: string, change: (entry: Entry) => Entry): Entry[] {
  const entry = tree.findLast((each) => each.path === path) ?? { path, type: "dir" };
  return [...tree.filter((each) => each.path !== path), change(entry)];
}

function renamed(path: string, { stem, parent }: Setting, isFolder: boolean): string {
  const name = stem === undefined ? path : stem + (isFolder ? "" : (/(?<=[^/])\.[^/]*$/.exec(path)?.[0] ?? ""));
  return parent === undefined ? name : `${parent}/${name}`;
}

/** What the plain use makes has the subject's name in it, and so follows when that changes. */
function following(made: string, from: string, to: string, outdir: string): string {
  const stemOf = (path: string): string => path.replace(/(?<=[^/])\.[^./]*$/, "");
  const [before, after] = isUnder(made, outdir) ? [from, to].map((path) => path.split("/").at(-1) ?? "") : [from, to];
  const [whole, stem] = [before ?? "", stemOf(before ?? "")];
  return made.includes(whole) ? made.replace(whole, () => after ?? "") : made.replace(stem, () => stemOf(after ?? ""));
}

/** `words` are all that can hold a slot, and `creates` the files that the plain use would make. */
export function layoutOf(
  known: Pick<Exploration, "inputs">,
  call: Call,
  { words, creates }: { words: readonly string[]; creates: readonly string[] },
  setting: Setting,
): Layout {
  const { content, metadata, link, members = [], existing, scaffold = [] } = setting;
  const slots = slotsIn(words);
  const slot = subjectOf(call);
  let { tree, paths } = plainLayout(known, call, slots);
  const from = paths[slot];

  if (content) {
    const replace = ({ from: _, text: __, ...entry }: Entry): Entry => ({ ...entry, ...content(call.data.text ?? "") });
    tree = changed(tree, paths.in, replace);
  }
  if (metadata) tree = changed(tree, from, (entry) => ({ ...entry, ...metadata }));
  const input = tree.find(({ path }) => path === paths.in) ?? { path: paths.in };
  tree.push(...within(paths.dir, members));

  const to = renamed(from, setting, slot === "dir");
  tree = moved(tree, from, link === "symlink" ? `${to}.real` : to);
  if (link === "symlink") tree.push({ path: to, type: "symlink", target: `${to.split("/").at(-1)}.real` });
  if (link === "hardlink") tree.push({ path: "twin", type: "hardlink", target: to });
  paths = { ...paths, [slot]: to };
  if (slots.has("list")) tree.push({ path: paths.list, text: `${to}\n` });

  const taken = (path: string): boolean =>
    tree.some((entry) => isUnder(entry.path, path) || (isUnder(path, entry.path) && entry.type !== "dir"));
  for (const made of creates.map((each) => following(each, from, to, paths.outdir))) {
    if (existing && !taken(made)) tree.push(...existing(made, input));
  }
  return { tree: [...tree, ...scaffold], paths };
}
