// Asks a build for its help, and reads its manual page.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { findOnPath } from "../../../host/program-path.js";
import { quote } from "../../../host/shell.js";
import { type Option, optionsIn, usualSpelling } from "./help-options.js";
import { hasUsage, subcommandsIn, synopsisIn } from "./help-usage.js";
import type { Prober, Side } from "./prober.js";

/** From the folder of the program, where it was installed or built. */
const PAGE_FOLDERS = ["../share/man/man1", "../man/man1", ".", "man", "doc", "../man", "../doc"];
const SYSTEM_FOLDERS = ["/usr/local/share/man/man1", "/usr/share/man/man1"];
/** With lines so long that no word is divided. */
const TYPESETTERS = { groff: "-mandoc -t -Tascii -P-cbou -rLL=900n -rHY=0", mandoc: "-Tascii -Owidth=900" };
const MORE_HELP = /\b(long|full|all|more|extended|advanced)\b.*\bhelp\b|\bhelp\b.*\b(long|full|all)\b/i;

export interface Documentation {
  help: string;
  /** Empty if there is none. */
  page: string;
}

/** Without colours and overstrikes. */
function plain(text: string): string {
  return text.replaceAll(/\p{Cc}\[[\d;]*m|[^\n][\b]|\r/gu, "").replaceAll(/[‐−]/g, "-");
}

function isUsable(help: string): boolean {
  return optionsIn([help]).length > 0 || subcommandsIn(help).length > 0;
}

async function helpOf(prober: Prober, side: Side, command: readonly string[]): Promise<string> {
  const asks = [[...command, "--help"], [...command, "-h"], [...command, "-help"], ["help", ...command], command];
  let best = "";
  for (const args of asks) {
    const help = plain(await prober.outputOf(side, [prober.program, ...args]));
    if (best === "" && hasUsage(help)) best = help;
    if (!isUsable(help)) continue;
    const longer = optionsIn([help]).find((each) => MORE_HELP.test(`${usualSpelling(each).name} ${each.description}`));
    const name = longer?.spellings.at(-1)?.name;
    if (name === undefined || args.includes(name)) return help;
    return `${help}\n${plain(await prober.outputOf(side, [prober.program, ...command, name]))}`;
  }
  return best;
}

function pageIn(folders: readonly string[], names: readonly string[]): string | undefined {
  const paths = folders.flatMap((folder) =>
    names.flatMap((name) => [".1", ".1.gz"].map((end) => join(folder, name + end))),
  );
  return paths.find((path) => existsSync(path));
}

/** B without a page of its own gets the system's, which may be of another version. */
async function pageOf(prober: Prober, side: Side, command: readonly string[]): Promise<string> {
  const path = prober.pathOf(side);
  const names = [basename(path), prober.program].map((name) => [name, ...command].join("-"));
  const folders = [path, realpathSync(path)].flatMap((each) =>
    PAGE_FOLDERS.map((folder) => join(dirname(each), folder)),
  );
  const listed = (process.env.MANPATH ?? "")
    .split(":")
    .flatMap((folder) => (folder === "" ? [] : resolve(folder, "man1")));
  const page = pageIn([...folders, ...(side === "b" ? [...listed, ...SYSTEM_FOLDERS] : [])], names);
  if (page === undefined) return "";
  const [name = "", flags] = Object.entries(TYPESETTERS).find(([each]) => findOnPath(each)) ?? [];
  if (flags === undefined) {
    if (side === "b" && command.length === 0) prober.log(`warning: to read ${page} too, install groff or mandoc`);
    return "";
  }
  // By their paths, as the build may have the name of one.
  const read = `${quote(findOnPath(page.endsWith(".gz") ? "zcat" : "cat") ?? "cat")} ${quote(page)}`;
  const script = `PATH=$UPSET_PATH; ${read} | ${quote(findOnPath(name) ?? name)} ${flags} 2> /dev/null`;
  return plain(await prober.outputOf(side, ["/bin/sh", "-c", script]));
}

export async function documentationOf(prober: Prober, side: Side, command: readonly string[]): Promise<Documentation> {
  const [help, page] = await Promise.all([helpOf(prober, side, command), pageOf(prober, side, command)]);
  return { help, page };
}

/** Of a manual page, what follows the options is often about another language, with rows that look like options. */
export function optionsOf({ help, page }: Documentation): Option[] {
  return optionsIn([help, page], synopsisIn(help) || synopsisIn(page));
}
