import { type Command, InvalidArgumentError, Option } from "commander";
import { type CampaignOptions, LONGEST_TIMEOUT, TIMEOUT_RULE } from "../campaign/options.js";
import { UsageError } from "../host/errors.js";
import { runRocksdb } from "../library/campaigns.js";
import { DEFAULT_MODEL, type RocksdbOptions } from "../suites/rocksdb/options.js";
import { addSpelling, decimal, repeated, withCampaignOptions } from "./arguments.js";
import { withFaultOptions } from "./fault-options.js";
import { follow } from "./follow.js";

/** How RocksDB's own injector spells them. */
const INJECTOR_SPELLINGS = {
  "--stress_cmd": "--stress-cmd",
  "--report_dir": "--out",
  "--report-dir": "--out",
  "--randomize_stress_flags": "--randomize-stress-flags",
  "--entry_fn": "--entry-fn",
  "--target_fn": "--target-fn",
};

const MOST_JOBS = 512;

const SPELLINGS_HELP = `
The flags of RocksDB's own injector work too: --stress_cmd, --report_dir,
--parallel, --randomize_stress_flags, and ICC_RUN_TIMEOUT in the environment.`;

function stressFlag(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("It must be NAME=VALUE.");
  return { ...earlier, [text.slice(0, equals)]: text.slice(equals + 1) };
}

/** The injector takes any number, and makes at least one run at a time. */
function injectorJobs(text: string): number {
  return Math.min(Math.max(decimal(text), 1), MOST_JOBS);
}

function injectorTimeout(): number | undefined {
  const text = process.env.ICC_RUN_TIMEOUT;
  if (!text) return undefined;
  const seconds = text.trim() === "inf" ? Infinity : Number(text);
  if (seconds > 0) return Math.min(seconds, LONGEST_TIMEOUT);
  throw new UsageError(`ICC_RUN_TIMEOUT ${TIMEOUT_RULE}, not "${text}"`);
}

export function addRocksdbCommand(program: Command): void {
  const command = program
    .command("rocksdb")
    .description("make a fault in each of many runs of RocksDB, and count the outcomes")
    .optionsGroup("The workload:")
    .option("--op <op>", "write, flush or compaction; with --entry-fn, any name")
    .option("--max-key <n>", "the number of keys", decimal)
    .option("--stress-cmd <db_stress>", "run this db_stress in place of the bundled workload")
    .option("--rocksdb-prefix <dir>", "build the bundled workload against the RocksDB installed here")
    .option("--stress-flag <name=value>", "override a flag of the preset (repeatable)", stressFlag)
    .option("--randomize-stress-flags", "vary the key space and the options on the data path")
    .option("--stop-after <writes>", "end each run this many writes after its fault", decimal)
    .option("--fast-forward", "skip the read-backs until a few ops before the fault (not for writes)")
    .option("--variants <n>", "how many differently seeded workloads the runs pick from", decimal)
    .option("--variant-seed <n>", "the seed of the first of those workloads (default: 1)", decimal)
    .optionsGroup("Sites:")
    .option("--entry-fn <function>", "the function that is called once for each op")
    .option("--target-fn <function>", "a function to inject into, callees included (repeatable)", repeated);

  withFaultOptions(command.optionsGroup("Faults:"), DEFAULT_MODEL);
  withCampaignOptions(command.optionsGroup("The campaign:")).addHelpText("after", SPELLINGS_HELP);
  for (const [spelling, long] of Object.entries(INJECTOR_SPELLINGS)) addSpelling(command, spelling, long);
  command.addOption(new Option("--parallel <n>").argParser(injectorJobs).hideHelp());
  command.action(({ parallel, ...options }: RocksdbOptions & CampaignOptions & { parallel?: number }) => {
    const [jobs, timeout] = [options.jobs ?? parallel, options.timeout ?? injectorTimeout()];
    return follow((hooks) => runRocksdb({ ...options, jobs, timeout, ...hooks }));
  });
}
