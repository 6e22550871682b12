import type { Difference } from "../../../schemas/differential.js";
import { type Content, markup } from "../../markup.js";
import { breakable, code, type DrawnCell, small } from "./cells.js";
import type { Sides } from "./story.js";
import { table } from "./table.js";

/** Of what was printed, a difference has only the lines that the other build lacks. */
export function sidesOf({ observable, path, a, b }: Difference): Sides {
  const isPrinted = path === null || /^step \d+$/.test(path);
  const side = (value: Difference["a"], other: string): [string, string] => {
    if (value === null) return ["", "absent"];
    if (value === "") return ["", isPrinted ? `no line that ${other} lacks` : "empty"];
    return [String(value), ""];
  };
  return [observable, path ?? "", ...side(a, "B"), ...side(b, "A")];
}

function sideCell(text: string, remark: string): DrawnCell {
  return { content: remark ? markup`<i class="faint">${remark}</i>` : markup`<pre>${breakable(text)}</pre>` };
}

export function sidesTable(id: string, differences: readonly Sides[]): Content {
  return table({
    ...{ id, className: "sides" },
    columns: [
      { head: "what differs" },
      { head: "A, under test", holds: "text" },
      { head: "B, the baseline", holds: "text" },
    ],
    rows: differences.map(([what, path, a, aRemark, b, bRemark]) => ({
      cells: [{ content: [what, small(path && code(path))] }, sideCell(a, aRemark), sideCell(b, bRemark)],
    })),
  });
}
