// Where the campaign's folder is now, for the commands and the links that name it.
import { quote } from "../../../host/shell.js";
import { printable } from "../../text.js";
import { encodedPath } from "../common/address.js";
import { breakable } from "../common/cells.js";
import type { Settings } from "../common/packed.js";
import { fill } from "./packs.js";

/** What the reader has typed in its place. */
let corrected: string | undefined;

function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/"));
}

function isBesidePage({ folder, page }: Settings): boolean {
  return parentOf(page) === folder;
}

/** A page that was written into the folder is taken to have moved with it. */
function folderNow(settings: Settings): string {
  if (corrected !== undefined) return corrected;
  if (location.protocol !== "file:" || !isBesidePage(settings)) return settings.folder;
  try {
    return parentOf(decodeURIComponent(location.pathname));
  } catch {
    return settings.folder; // Its name is not UTF-8.
  }
}

/** A control character can be neither shown nor safely pasted, so the shell is left to make it. */
function shellWord(path: string): string {
  if (printable(path) === path) return quote(path);
  const octal = (byte: number): string => `\\${byte.toString(8).padStart(3, "0")}`;
  const escaped = path.replaceAll(/[^ -~]|[%\\]/gu, (each) => [...new TextEncoder().encode(each)].map(octal).join(""));
  return `"$(printf ${quote(escaped)})"`;
}

export function showFolder(settings: Settings): void {
  const folder = folderNow(settings);
  for (const command of document.querySelectorAll<HTMLElement>("[data-path]")) {
    const { before, path, after } = command.dataset;
    fill(command, breakable([before, shellWord(path ? `${folder}/${path}` : folder), after].join(" ").trim()));
  }
  const base = corrected === undefined && isBesidePage(settings) ? "./" : `file://${encodedPath(folder)}/`;
  for (const link of document.querySelectorAll<HTMLAnchorElement>("[data-file]")) {
    link.href = base + encodedPath(link.dataset.file ?? "");
  }
  for (const input of document.querySelectorAll<HTMLInputElement>("[name=folder]")) {
    if (input !== document.activeElement) input.value = folder;
  }
}

export function correctFolder(settings: Settings, folder: string): void {
  corrected = folder.trim().replace(/(?<=.)\/$/, "") || undefined;
  showFolder(settings);
}
