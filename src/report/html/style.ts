// Colour only repeats what a word, a figure or a pattern already says.

const COLOURS = `
:root {
  color-scheme: light dark;
  --paper: #fff; --ink: #1b1f24; --faint: #59636e; --rule: #d1d9e0; --shade: #f3f5f7;
  --bar: #8fb4dc; --alarm: #b3420a; --alarm-shade: #ffe9da; --link: #0a5bb5;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #12161b; --ink: #e6eaee; --faint: #9ba6b1; --rule: #333c46; --shade: #1b2128;
    --bar: #3f6c9c; --alarm: #ff9f5e; --alarm-shade: #432512; --link: #7db7ff;
  }
}`;

const TEXT = `
* { box-sizing: border-box; }
[hidden], body:not(.has-script) .scripted { display: none !important; }
html { scroll-padding-top: 3.5rem; }
body {
  max-width: 76rem; margin: 0 auto; padding: 0 1.25rem 4rem; background: var(--paper); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: break-word;
}
nav {
  position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: .3rem 1.3rem; margin-bottom: 1rem;
  padding: .6rem 0; background: var(--paper); border-bottom: 1px solid var(--rule);
}
nav a { text-decoration: none; }
h1 { font-size: 1.45rem; line-height: 1.3; margin: .2rem 0 1rem; }
h2 { font-size: 1.25rem; margin: 2.6rem 0 .6rem; }
h2 .faint { font-size: 1rem; font-weight: 400; }
#pane h2 { margin-top: 1rem; }
h3 { font-size: 1rem; margin: 1.5rem 0 .4rem; }
p { margin: .5rem 0; }
ul { margin: .4rem 0; padding-left: 1.1rem; }
a { color: var(--link); text-underline-offset: .15em; text-decoration-thickness: 1px; }
a:hover { text-decoration: underline 2px; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
:is(h1, h2):focus { outline: none; }
code, pre, .listing tbody { font: 13px/1.45 ui-monospace, monospace; }
pre { margin: .4rem 0; padding: .6rem .8rem; background: var(--shade); white-space: pre-wrap; tab-size: 4; }
.lines > span { display: block; padding-left: 5ch; text-indent: -5ch; }
pre.script { max-height: 30rem; overflow: auto; }
small, .faint { color: var(--faint); }
.whole { white-space: nowrap; }
.detail { white-space: pre-wrap; }
.notice { padding: .5rem .8rem; border-left: 4px solid var(--faint); background: var(--shade); }
.notice.alarm { border-color: var(--alarm); background: var(--alarm-shade); font-weight: 600; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 0 3rem; }
.steps { display: flex; flex-wrap: wrap; gap: .3rem 1.5rem; }
.story { display: grid; grid-template-columns: minmax(0, 1fr) 22rem; grid-template-rows: auto 1fr; gap: 0 2rem; }
.story aside { grid-area: 1 / 2 / 3; }
@media (max-width: 60rem) { .story { display: block; } }`;

const CONTROLS = `
input, button { font: inherit; color: inherit; }
button, input:not([type=checkbox]) { padding: .15rem .6rem; border: 1px solid var(--faint); border-radius: 4px; background: var(--paper); }
button { cursor: pointer; white-space: nowrap; }
button[aria-disabled=true] { color: var(--faint); border-color: var(--rule); cursor: default; }
input[type=number] { width: 5.5rem; }
form { margin: .6rem 0; }
fieldset { display: flex; flex-wrap: wrap; gap: .3rem 1.2rem; margin: 0 0 .6rem; padding: 0; border: 0; min-width: 0; }
legend { padding: 0; color: var(--faint); }
.search input { width: min(28rem, 100%); }
.folder input { display: block; width: 100%; font: 13px ui-monospace, monospace; }
.term { display: inline-block; max-width: 100%; margin: 0 .5rem .3rem 0; padding: .15rem .6rem; border-radius: 4px; background: var(--shade); }
.term a { padding: .3rem; text-decoration: none; }
.command { display: grid; grid-template-columns: minmax(0, 1fr) auto; align-items: end; margin: .8rem 0; }
.command pre { grid-column: 1 / -1; margin: .25rem 0 0; }
.command button, td button { font-size: .85rem; }
.pager { display: flex; flex-wrap: wrap; justify-content: space-between; align-items: center; gap: .3rem 1rem; font-size: .9rem; }
.hint { color: var(--alarm); font-size: .85rem; text-align: right; }`;

const TABLES = `
.wide { overflow-x: auto; }
.table { display: flex; flex-direction: column; }
.table .hint { order: -1; margin: 0; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid var(--rule); }
td { white-space: nowrap; }
th { font-weight: 400; }
thead th { vertical-align: bottom; }
thead button { padding: .2rem 0; border: 0; background: none; color: var(--faint); font-size: .85rem; text-align: inherit; white-space: normal; }
thead button::after { content: "\\a0↕" / ""; opacity: .5; }
[aria-sort] button { color: var(--ink); font-weight: 600; }
[aria-sort=ascending] button::after { content: "\\a0↑" / ""; opacity: 1; }
[aria-sort=descending] button::after { content: "\\a0↓" / ""; opacity: 1; }
tfoot tr:first-child > * { border-top: 2px solid var(--faint); }
th:first-child, .text { text-align: left; white-space: normal; }
th:first-child { padding-left: 0; }
tbody small, tfoot small { display: block; }
.breakdown th:first-child { width: 55%; }
.breakdown th a { text-decoration: none; }
.breakdown th small, .runs small, .sides pre, .listing .text { overflow-wrap: anywhere; }
.chart th small, .chart td small { display: inline; margin-left: .4rem; }
.chart .plot, .histogram .plot { width: 35%; }
.runs th { white-space: nowrap; }
.runs tbody :is(th, td) { vertical-align: top; }
svg { display: block; width: 100%; min-width: 5rem; height: 16px; overflow: visible; }
.plot { width: 14%; }
.bar { fill: var(--bar); }
.track { fill: var(--shade); }
.whisker { stroke: var(--ink); stroke-width: 1.5; }
.zero { stroke: var(--faint); stroke-dasharray: 2 2; }
.dot { fill: var(--ink); }
.judged > * { font-weight: 600; }
.judged small { font-weight: 400; }
.listing tbody :is(th, td) { padding: 0 .7rem; border: 0; vertical-align: top; }
.listing th:first-child { color: var(--faint); text-align: right; white-space: nowrap; }
.listing .text { width: 100%; white-space: pre-wrap; tab-size: 4; }
.listing .text a { color: inherit; text-decoration: none; }
.listing thead button { white-space: nowrap; }
.listing .after-gap:not(:first-child) { border-top: 3px dotted var(--rule); }
.listing .hit { background: var(--shade); }
.listing .silent { background: var(--alarm-shade); font-weight: 700; box-shadow: inset 4px 0 var(--alarm); }
.sides { table-layout: fixed; }
.sides th:first-child { width: 22%; }
.sides tbody :is(th, td) { vertical-align: top; }
.sides pre { margin: 0; }`;

/** A row's name gets a line of its own. Its figures go below, in line with their heads or else each with a label. */
const PHONES = `
@media (max-width: 44rem) {
  html { scroll-padding-top: 0; }
  body { padding: 0 .75rem 3rem; }
  nav { position: static; gap: .5rem 1rem; }
  h1 { font-size: 1.2rem; }
  table, thead, tbody, tfoot { display: block; }
  tr { display: flex; flex-wrap: wrap; gap: 0 .4rem; padding: .3rem 0; border-bottom: 1px solid var(--rule); }
  table tr > :is(th, td), tfoot tr:first-child > * { flex: 1 1 0; padding: 0; border: 0; white-space: normal; }
  table tr > th:first-child, table tr > .text { flex: 0 0 100%; width: auto; max-width: 100%; }
  table tr > .plot, .chart .plot, .histogram .plot { flex: 0 0 100%; width: auto; }
  .plot:empty, .breakdown .plot { display: none; }
  .breakdown tr > :nth-last-child(2):has(+ .plot) { flex: 0 0 9.5rem; }
  .breakdown:not(.labelled) td[data-number]:not(:has(b, small, button))::after {
    content: attr(data-head); display: block; color: var(--faint); font-size: .8rem;
  }
  tfoot { border-top: 2px solid var(--faint); }
  svg { min-width: 0; }
  :is(.chart, .histogram) tr > th:first-child { flex: 1 1 0; min-width: 0; }
  .chart tr > :nth-child(2) { flex: 0 0 4.4rem; }
  .chart tr > :nth-child(3):not(.plot) { flex: 0 0 8rem; }
  .chart th small, .chart td small { display: block; margin: 0; }

  :is(.labelled, .listing, .runs, .sides) thead tr { gap: 0 1rem; }
  :is(.labelled, .listing, .runs, .sides) thead tr > th:is(:first-child, :not(:first-child)) { flex: none; width: auto; }
  .labelled :is(tbody, tfoot) th { font-weight: 600; }
  .labelled td:not(.plot, .text) { flex: 0 0 calc(33.3% - .3rem); margin-top: .3rem; text-align: left; }
  :is(.labelled, .sides) td:not(.plot)::before { content: attr(data-head); display: block; color: var(--faint); font-size: .8rem; }
  :is(.labelled, .listing, .runs) td:empty { display: none; }
  .runs tbody tr > :is(th:first-child, td:nth-child(2)) { flex: none; margin-right: .5rem; }
  .runs tbody td:nth-child(n + 3):not(:last-child)::before { content: attr(data-head) ": "; color: var(--faint); }
  .listing tbody tr { justify-content: end; padding: 0 .3rem; border: 0; }
  .listing tbody tr > th:first-child { flex: none; min-width: 2rem; max-width: 45%; padding: 0; white-space: normal; }
  .listing tbody tr > .text { flex: 1 1 55%; min-width: 0; padding: 0; }
  .listing tbody tr > td:not(.text) { flex: none; padding: 0 0 .2rem .4rem; }
  .listing tbody tr:is(.hit, .silent)::after { content: ""; flex: 0 0 100%; }
  .listing tbody tr:is(.hit, .silent) > td:not(.text) { order: 1; }
  .listing td:not(.text)::after { content: " " attr(data-head); font-weight: 400; }
}
@media print { nav, .scripted { display: none; } }`;

export const STYLE = [COLOURS, TEXT, CONTROLS, TABLES, PHONES].join("");
