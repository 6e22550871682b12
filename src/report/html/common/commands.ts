// Text to copy. browser/folder.ts fills in where the campaign's folder is now.
import { type Content, type Markup, markup } from "../../markup.js";
import { breakable } from "./cells.js";

/** A command that names the campaign's folder, or `path` in it. */
export interface FolderCommand {
  purpose: string;
  before: string;
  path?: string;
  after?: string;
}

function copyable(purpose: string, text: Markup): Markup {
  return markup`<div class="command"><span class="faint">${purpose}</span>
<button type="button" class="scripted" data-copy aria-live="polite">Copy</button>${text}</div>\n`;
}

export function copyableText(purpose: string, text: string): Markup {
  return copyable(purpose, markup`<pre>${breakable(text)}</pre>`);
}

export function folderCommands(commands: readonly FolderCommand[]): Content {
  const drawn = commands.map(({ purpose, before, path = "", after = "" }) =>
    copyable(purpose, markup`<pre data-before="${before}" data-path="${path}" data-after="${after}"></pre>`),
  );
  return markup`${drawn}<p class="folder"><label><span class="faint">If the campaign's folder is elsewhere now, correct it here:</span>
<input name="folder" spellcheck="false" autocomplete="off"></label></p>\n`;
}

export function fileLink(path: string, label: string): Markup {
  return markup`<a data-file="${path}">${label}</a>`;
}
