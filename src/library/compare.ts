import type { Comparison } from "../campaign/comparison.js";
import { listOf, TEXT } from "../campaign/option-types.js";
import { checkOptions } from "../campaign/options.js";
import { Store } from "../campaign/store.js";
import { comparisonPage } from "../report/html/comparison-page.js";
import { writePageAsAsked } from "../report/html/write.js";
import { kindOf } from "./kinds.js";

export interface CompareOptions {
  /** The outcomes of which more is a regression. By default `SDC`, or every failure of a kernel. */
  harmful?: string[];
  /** A file to write the comparison to, as a page. */
  out?: string;
}

/** How campaign `b` differs from `a`. It rejects with a UsageError if they are not alike. */
export async function compare(a: string, b: string, options: CompareOptions = {}): Promise<Comparison> {
  checkOptions({ harmful: listOf(TEXT).optional(), out: TEXT.optional() }, options);
  // Its statistics library is of no use to any other command.
  const { compareCampaigns } = await import("../campaign/comparison.js");
  using storeA = Store.openToRead(a);
  using storeB = Store.openToRead(b);
  const kind = kindOf(storeA.header.kind);
  const comparison = compareCampaigns(kind, { dir: a, store: storeA }, { dir: b, store: storeB }, options.harmful);
  if (options.out !== undefined) await writePageAsAsked(options.out, comparisonPage(comparison, options.out));
  return comparison;
}
