// HTML and XML are made only here, so that whatever is put into them is text unless it is Markup.
import { printableWithTabs } from "./text.js";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

export class Markup {
  /** Only for what upset itself has written. */
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content === false || content === undefined) return "";
  if (content instanceof Markup) return content.source;
  if (typeof content === "object") return content.map(sourceOf).join("");
  return printableWithTabs(String(content)).replaceAll(/[&<>"']/g, (character) => ENTITIES[character] as string);
}

export function markup(literals: TemplateStringsArray, ...contents: Content[]): Markup {
  return new Markup(literals.reduce((source, literal, index) => source + sourceOf(contents[index - 1]) + literal));
}
