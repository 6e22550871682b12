// The frame of a page.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { type Content, Markup, markup } from "../markup.js";
import { idOf } from "./common/table.js";
import { STYLE } from "./style.js";

/** Near the start of every page whose address can hold a filter. */
export const TAKES_FILTERS = '<meta name="upset-address" content="query">';

export interface Section {
  title: string;
  body: Content;
}

export interface Page {
  title: string;
  header: Markup;
  sections: Section[];
  /** After those of the sections. */
  links?: Content;
  /** What only the script shows. */
  hidden?: Markup[];
}

function allowed(text: string): string {
  return `'sha256-${hash("sha256", text, "base64")}'`;
}

export function pack(name: string, data: string | Uint8Array): Markup {
  const packed = new Markup(gzipSync(data, { level: 1 }).toString("base64"));
  return markup`<script type="text/plain" class="pack" data-name="${name}">${packed}</script>\n`;
}

export function jsonPack<T>(name: string, value: T): Markup {
  return pack(name, JSON.stringify(value));
}

/** In pieces, as it can be too long for one string. Its policy lets it load nothing, and run no script but its own. */
export function page({ title, header, sections, links, hidden = [] }: Page): Markup[] {
  const script = readFileSync(new URL("./browser.js", import.meta.url), "utf8");
  const start = markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
${new Markup(TAKES_FILTERS)}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowed(STYLE)}; script-src ${allowed(script)}">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
<script type="module">${new Markup(script)}</script>
</head>
<body>
<nav><a href="#">Summary</a>${sections.map((each) => markup`<a href="#${idOf(each.title)}">${each.title}</a>`)}${links}</nav>
<noscript><p class="notice">Without JavaScript, tables do not sort, and links do not lead to runs. upset export has the runs too.</p></noscript>
<main aria-busy="true"><div id="summary">
<header>${header}</header>
`;
  return [
    start,
    ...sections.map(
      (each) => markup`<section id="${idOf(each.title)}"><h2>${each.title}</h2>\n${each.body}</section>\n`,
    ),
    markup`</div>\n<div id="pane" hidden></div></main>\n`,
    ...hidden,
    markup`</body>\n</html>\n`,
  ];
}
