// The view of one run.
import { FIELDS } from "../../../campaign/run-filter.js";
import { type Content, markup } from "../../markup.js";
import { MEANINGS } from "../../outcomes.js";
import { counted, figure } from "../../text.js";
import { KEYS, RUNS, runsHref } from "../common/address.js";
import { breakable, code, countLink, note, notice } from "../common/cells.js";
import { type FolderCommand, fileLink, folderCommands } from "../common/commands.js";
import type { Settings } from "../common/packed.js";
import { sidesTable } from "../common/sides.js";
import type { Sides, StoryPart } from "../common/story.js";
import { listRows, storyHref } from "./run-list.js";
import { column, field, runNumbers, storyOf } from "./runs.js";
import { select } from "./selection.js";
import { orderOf, sortIn } from "./tables.js";

const SCRIPT = "reproduce.sh";
const WITH_NO_ROUTE = ["NO_INJECTION", "ERROR"];

function folderOf(number: number): string {
  return `run_${String(number).padStart(5, "0")}`;
}

function fieldsOf<T extends string[]>(story: readonly StoryPart[], kind: StoryPart[0]): T[] {
  return story.filter(([each]) => each === kind).map((part) => part.slice(1) as T);
}

/** Each is an element, so that one which wraps is indented. */
function linesOf(text: string): Content {
  return text.split(/(?<=\n)/).map((line) => markup`<span>${breakable(line)}</span>`);
}

/** Back to the list that it was opened from, and along that. */
async function steps(settings: Settings, address: URLSearchParams, position: number): Promise<Content> {
  const list = new URLSearchParams(address);
  list.delete(KEYS.run);
  list.set(KEYS.view, RUNS);
  const { positions } = await select(list);
  const sort = sortIn(list, RUNS);
  const order = sort
    ? (await orderOf(await listRows(settings, positions, list), sort)).map((at) => positions[at])
    : positions;
  const [numbers, at] = [await runNumbers(), order.indexOf(position)];
  const neighbour = (step: number, label: string): Content => {
    const number = at < 0 ? undefined : numbers[order[at + step] ?? -1];
    return number !== undefined && markup`<a href="${storyHref(list, number)}">${label}</a>`;
  };
  return markup`<p class="steps"><a href="#${String(list)}">The list of ${counted(order.length, "run")}</a>${neighbour(-1, "Previous")}${neighbour(1, "Next")}</p>`;
}

function commandsFor(settings: Settings, number: number, outcome: string, files: readonly string[]): FolderCommand[] {
  const after = String(number);
  const commands = [
    { purpose: "Repeat this run", before: "upset replay", after },
    settings.canDebug && {
      purpose: "Stop just after its fault, in gdb",
      before: "upset replay",
      after: `${after} --gdb`,
    },
    settings.canExplain &&
      !WITH_NO_ROUTE.includes(outcome) && { purpose: "Follow the fault's route", before: "upset explain", after },
    files.includes(SCRIPT) && {
      purpose: "Repeat it without upset",
      before: "sh",
      path: `${folderOf(number)}/${SCRIPT}`,
    },
  ];
  return commands.filter((command) => command !== false);
}

async function likeIt({ links }: Settings, position: number): Promise<Content> {
  const items: Content[] = [];
  for (const name of links) {
    for (const value of (await column(name))[position] ?? []) {
      const count = (await field(name)).get(value)?.length ?? 0;
      const link = countLink({ count, runs: { [name]: value } });
      items.push(markup`<li>${name} ${code(value)}: ${link} ${count === 1 ? "run" : "runs"}</li>`);
    }
  }
  return items.length > 0 && markup`<h3>Runs like it</h3><ul>${items}</ul>`;
}

function filesOf(number: number, names: readonly string[] | undefined): Content {
  if (!names) return undefined;
  const folder = folderOf(number);
  const links = names.map((name, at) => [at === 0 ? ": " : ", ", fileLink(`${folder}/${name}`, name)]);
  return markup`<p>Its files are in ${fileLink(`${folder}/`, folder)}${links}.</p>`;
}

export async function storyPane(settings: Settings, address: URLSearchParams): Promise<Content> {
  const asked = address.get(KEYS.run) ?? "";
  const number = /^\d+$/.test(asked) ? Number(asked) : -1;
  const numbers = await runNumbers();
  const position = numbers.indexOf(number);
  if (position < 0) {
    return markup`<h2>There is no run ${asked} in this page</h2>${note(settings.whyPartial)}
<p>It has <a href="${runsHref({})}">${figure(numbers.length)} others</a>.</p>`;
  }
  const outcome = (await column(FIELDS.outcome))[position]?.[0] ?? "";
  const story = (await storyOf(position)) ?? [["note", "This page has no room for its story. A replay prints it."]];
  const [files] = fieldsOf(story, "files");
  const differences = fieldsOf<Sides>(story, "difference");
  const titled = (kind: "text" | "log"): Content =>
    fieldsOf<[string, string]>(story, kind).map(
      ([title, text]) => markup`<h3>${title}</h3><pre class="lines">${linesOf(text)}</pre>`,
    );
  return markup`<h2>Run ${number}: ${outcome} <span class="faint">${MEANINGS[outcome]}</span></h2>
${fieldsOf<[string]>(story, "detail").map(([text]) => markup`<p class="detail">${code(text)}</p>`)}
${fieldsOf<[string]>(story, "alarm").map(([text]) => notice(code(text), true))}
${await steps(settings, address, position)}
<div class="story"><div>${titled("text")}
${differences.length > 0 && sidesTable("differences", differences)}
${fieldsOf<[string]>(story, "note").map(([text]) => note(text))}</div>
<aside><h3>Commands</h3>${folderCommands(commandsFor(settings, number, outcome, files ?? []))}
${filesOf(number, files)}${await likeIt(settings, position)}</aside>
<div>${titled("log")}</div></div>`;
}
