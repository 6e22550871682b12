// Source or disassembly, with the outcomes of the faults that landed on each line.
import { type Content, markup } from "../../markup.js";
import { runsHref } from "./address.js";
import { countLink, type DrawnCell, notice } from "./cells.js";
import { figures, type Row, table } from "./table.js";

export interface ListedLine {
  /** Its number, or its offset. */
  place: string;
  text: string;
  /** Lines before it are left out. */
  followsGap?: boolean;
  /** Of a line that took faults: what its runs have in the listing's field, and their counts by its `heads`. */
  value?: string;
  counts?: number[];
}

export interface Listing {
  title: string;
  field: string;
  /** By outcome, `SDC` first. */
  heads: Record<string, string>;
  lines: ListedLine[];
  warning?: string;
}

function rowOf({ field, heads }: Listing, line: ListedLine, order: number): Row {
  const { place, text, followsGap, value, counts = [] } = line;
  const outcomes = Object.keys(heads);
  const countCells = outcomes.map((outcome, at): DrawnCell => {
    const count = counts[at];
    return count
      ? { content: countLink({ count, runs: { [field]: value ?? "", outcome } }), key: count }
      : { content: "" };
  });
  const toRuns = (content: Content): Content =>
    value === undefined ? content : markup`<a href="${runsHref({ [field]: value, outcome: outcomes })}">${content}</a>`;
  return {
    cells: [{ content: place, key: order }, { content: toRuns(text) }, ...countCells],
    className: [followsGap && "after-gap", value !== undefined && (counts[0] ? "silent" : "hit")]
      .filter(Boolean)
      .join(" "),
  };
}

export function listingTable(id: string, listing: Listing): Content {
  const { heads, lines, warning } = listing;
  return [
    warning !== undefined && notice(warning),
    table({
      ...{ id, className: "listing", pageSize: Infinity },
      columns: [{ head: "line" }, { head: "code", holds: "text" }, ...figures(...Object.values(heads))],
      rows: lines.map((line, order) => rowOf(listing, line, order)),
    }),
  ];
}
