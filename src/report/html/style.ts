// Colour only repeats what a word, a figure or a pattern already says.
export const STYLE = `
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
}
* { box-sizing: border-box; }
body {
  max-width: 72rem; margin: 0 auto; padding: 1.5rem 1.25rem 4rem; background: var(--paper); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif;
}
h1 { font-size: 1.45rem; line-height: 1.25; margin: .2rem 0 1rem; }
h2 { font-size: 1.2rem; margin: 2.4rem 0 .6rem; padding-top: .8rem; border-top: 1px solid var(--rule); }
h3 { font-size: 1rem; margin: 1.5rem 0 .4rem; overflow-wrap: anywhere; }
p { margin: .5rem 0; overflow-wrap: anywhere; }
a { color: var(--link); }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin-top: 1rem; }
code, pre, .listing { font: 13px/1.45 ui-monospace, monospace; }
pre { margin: .4rem 0; padding: .6rem .8rem; background: var(--shade); white-space: pre-wrap; overflow-wrap: anywhere; }
small, .faint { color: var(--faint); }
.notice { padding: .5rem .8rem; border-left: 4px solid var(--faint); background: var(--shade); }
.notice.alarm { border-color: var(--alarm); background: var(--alarm-shade); font-weight: 600; }
.wide { overflow-x: auto; }
.columns { display: flex; flex-wrap: wrap; gap: 0 3rem; align-items: start; }
.columns > * { max-width: 100%; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: right; vertical-align: middle; border-bottom: 1px solid var(--rule); }
td { white-space: nowrap; }
thead th { color: var(--faint); font-weight: 500; font-size: .85rem; vertical-align: bottom; }
tbody th { font-weight: 400; }
th:first-child, .text { text-align: left; white-space: normal; overflow-wrap: anywhere; }
th:first-child { padding-left: 0; min-width: 7rem; }
tbody th small, td small { display: block; }
.chart { width: 100%; }
svg { display: block; width: 100%; min-width: 7rem; height: 16px; overflow: visible; }
.chart svg { min-width: 16rem; }
.plot { width: 40%; }
.bar { fill: var(--bar); }
.track { fill: var(--shade); }
.whisker { stroke: var(--ink); stroke-width: 1.5; }
.zero { stroke: var(--faint); stroke-dasharray: 2 2; }
.dot { fill: var(--ink); }
.listing { width: 100%; }
.listing td, .listing th { padding: 0 .6rem; border: 0; min-width: 0; white-space: nowrap; }
.listing th:first-child { padding-left: .6rem; min-width: 3.5rem; text-align: right; white-space: nowrap; }
.listing thead th { border-bottom: 1px solid var(--rule); }
.listing .code { width: 100%; text-align: left; white-space: pre; tab-size: 4; }
.listing .hit { background: var(--shade); }
.listing .silent { background: var(--alarm-shade); font-weight: 700; }
.listing .silent td:first-child { box-shadow: inset 4px 0 var(--alarm); }
.sides { width: 100%; table-layout: fixed; }
.sides th, .sides td { text-align: left; vertical-align: top; }
.sides pre { max-height: 16rem; overflow: auto; margin: 0; }
details { margin: .25rem 0; }
summary { cursor: pointer; overflow-wrap: anywhere; }
form { display: flex; flex-wrap: wrap; gap: .6rem 1.2rem; margin: .6rem 0; }
input, select, button { font: inherit; }
`;
