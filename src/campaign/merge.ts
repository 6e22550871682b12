import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../host/errors.js";
import type { Finding, Header } from "../schemas/campaign.js";
import { type CampaignResult, explained } from "./campaign.js";
import { EXAMPLES, findingFiles } from "./findings.js";
import { CampaignFolder, isRunFolder, LOG_FILE, STORE_FILE } from "./folder.js";
import { partIn, whyNotOneCampaign } from "./identity.js";
import type { CampaignKind } from "./kind.js";
import { shardText } from "./shard.js";
import { Store } from "./store.js";
import { summarize } from "./summary-file.js";

export interface MergeResult extends CampaignResult {
  /** How many runs no part has, the first of them, and the shards that should have had them. */
  missing: { count: number; first: number[]; shards: string[] };
}

const NAMED_MISSING = 1000;

function assertOneCampaign(kind: CampaignKind, dirs: readonly string[], repeatable: boolean): void {
  const [first = "", ...others] = dirs;
  using firstStore = Store.openToRead(first);
  for (const dir of others) {
    using store = Store.openToRead(dir);
    const why = whyNotOneCampaign(kind, partIn(first, firstStore), partIn(dir, store), repeatable);
    if (why !== undefined) throw new UsageError(why);
  }
}

/** Runs that the merged store has already are passed over, and so are their files. */
function absorb(store: Store, folder: CampaignFolder, dir: string): number {
  using part = Store.openToRead(dir);
  for (const name of readdirSync(dir).filter(isRunFolder)) {
    const index = Number(name.slice("run_".length));
    if (!part.hasRun(index) || store.hasRun(index)) continue;
    cpSync(join(dir, name), join(folder.path, name), { recursive: true, verbatimSymlinks: true });
  }
  return store.absorb(part);
}

/** Those with one cause, or else one title, are one finding. Its reproducer is that of the part which saw it first. */
function joinFindings(store: Store, folder: CampaignFolder, dirs: readonly string[]): Finding[] {
  const all = dirs.flatMap((dir) => {
    using part = Store.openToRead(dir);
    return (part.findings() ?? []).map((finding) => ({
      finding,
      script: finding.reproducer && part.attachment(finding.reproducer),
    }));
  });
  const firstRun = ({ finding }: (typeof all)[number]): number => finding.examples[0] ?? 0;
  const byCause = new Map<string, (typeof all)[number]>();
  for (const each of all.sort((a, b) => firstRun(a) - firstRun(b))) {
    const { title, cause = title, allow } = each.finding;
    const joined = byCause.get(cause)?.finding;
    if (!joined) {
      byCause.set(cause, each);
      continue;
    }
    if (allow !== undefined && !joined.allow?.includes(allow)) joined.allow = `${joined.allow ?? ""}\n${allow}`;
    joined.runs &&= each.finding.runs && joined.runs.concat(each.finding.runs);
    joined.count += each.finding.count;
    joined.examples = [...joined.examples, ...each.finding.examples].sort((a, b) => a - b).slice(0, EXAMPLES);
  }

  const ranked = [...byCause.values()].sort((a, b) => b.finding.count - a.finding.count);
  return ranked.map(({ finding, script }, rank) => {
    if (!finding.reproducer || !script) return finding;
    const { reproducer: path, allowlist } = findingFiles(rank);
    if (finding.allow !== undefined) folder.writeFile({ path: allowlist, data: finding.allow });
    folder.writeFile({ path, data: script, isExecutable: true });
    store.attach(path, script);
    return { ...finding, reproducer: path };
  });
}

function missingIn(store: Store, of: number | undefined): MergeResult["missing"] {
  const { runs } = store.header;
  const first: number[] = [];
  const numbers = new Set<number>();
  for (
    let index = store.firstMissing();
    index < runs && numbers.size + first.length < NAMED_MISSING + (of ?? 0);
    index++
  ) {
    if (store.hasRun(index)) continue;
    if (first.length < NAMED_MISSING) first.push(index);
    if (of) numbers.add((index % of) + 1);
  }
  const shards = of ? [...numbers].sort((a, b) => a - b).map((number) => shardText({ number, of })) : [];
  return { count: runs - store.runCount(), first, shards };
}

/** Its runs are then missing, like those of a shard that never started. */
function diedInPreflight(dir: string): boolean {
  return existsSync(join(dir, LOG_FILE)) && !existsSync(join(dir, STORE_FILE));
}

/** Joins the shards of one campaign in a new folder. It changes none of them, and runs nothing. */
export function mergeCampaigns(
  kindOf: (name: string) => CampaignKind,
  given: readonly string[],
  out: string,
): Promise<MergeResult> {
  return explained(out, async () => {
    const dirs = given.every(diedInPreflight) ? given : given.filter((dir) => !diedInPreflight(dir));
    const headers = dirs.map((dir) => Store.checkedHeaderOf(dir));
    const { shard, ...header } = headers[0] as Header;
    const kind = kindOf(header.kind);
    const repeatable = headers.every((each) => each.repeatable);
    const whyInexact = headers.find((each) => each.whyInexact !== undefined)?.whyInexact;
    assertOneCampaign(kind, dirs, repeatable);

    using folder = CampaignFolder.create(out);
    using store = Store.create(folder.path, { ...header, repeatable, whyInexact });
    const contributors = dirs.filter((dir) => absorb(store, folder, dir) > 0);
    folder.log(`merged from ${dirs.join(", ")}`);

    const missing = missingIn(store, shard?.of);
    const parts = contributors.map((dir) => {
      using part = Store.openToRead(dir);
      return { runs: part.runCount(), isComplete: part.findings() !== undefined };
    });
    // Where parts overlap or were cut short, their findings do not add up, and `resume` makes them anew.
    const addsUp = parts.reduce((sum, { runs }) => sum + runs, 0) === header.runs;
    if (missing.count === 0 && addsUp && parts.every(({ isComplete }) => isComplete)) {
      store.setFindings(joinFindings(store, folder, contributors));
    }
    const summary = await summarize(kind, folder.path, store);
    return { dir: folder.path, summary, isComplete: store.findings() !== undefined, missing };
  });
}
