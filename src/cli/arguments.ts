import { type Command, InvalidArgumentError, Option } from "commander";

/** Stricter than `Number`, which takes an empty string for 0. The library checks ranges. */
export function decimal(text: string): number {
  if (!/^-?(\d+(\.\d*)?|\.\d+)$/.test(text.trim())) throw new InvalidArgumentError("It must be a number.");
  return Number(text);
}

/** A seed can have 64 bits, which a number would round. */
export function exactNumber(text: string): number | bigint {
  const value = decimal(text);
  return /^\d+$/.test(text.trim()) && !Number.isSafeInteger(value) ? BigInt(text) : value;
}

/** Also as in `1e-6`, or `0.1%`. */
export function scientific(text: string): number {
  const [, digits = text, exponent = "0", percent] = /^(.*?)(?:e([-+]?\d+))?(%)?$/i.exec(text.trim()) ?? [];
  return decimal(digits) * 10 ** (Number(exponent) - (percent ? 2 : 0));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function commaSeparated(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",")];
}

export function repeatedNumber(text: string, earlier: number[] = []): number[] {
  return [...earlier, decimal(text)];
}

export function withSandboxOptions(command: Command): Command {
  return command
    .option("--no-sandbox", "let a run write wherever you can")
    .option("--workdir <dir>", "run on this folder's file system, not in memory");
}

export function withHostOptions(command: Command): Command {
  return withSandboxOptions(
    command.option("-j, --jobs <n>", "runs at once (default: from the number of cores)", decimal),
  );
}

export function withQueueOption(command: Command): Command {
  return withHostOptions(command).option("--queue <url>", "hand the runs to upset workers, through Redis or Valkey");
}

/** Where a new campaign's runs happen. */
export function withPlaceOptions(command: Command): Command {
  return withQueueOption(command)
    .option("--shard <i/n>", "make only that share of the runs, counting from 1, for upset merge")
    .option("--prepare-only", "end after the preflight, with a manifest for upset worker --shard");
}

export function withCampaignOptions(command: Command): Command {
  return withPlaceOptions(
    command
      .option("--runs <n>", "how many runs (default: 100)", decimal)
      .option("--margin <percent>", "as many runs as put every rate within this of the truth, as in 1%")
      .option("--timelimit <seconds>", "start no more runs after this long", decimal)
      .option("--out <dir>", "a folder for the results (default: a new one here)")
      .option("--seed <n>", "run i uses this seed plus i (default: drawn, and printed)", exactNumber)
      .option("--timeout <seconds>", "the limit on a run (default: from the fault-free run)", decimal)
      .option("--fail-above <outcome=rate>", "exit 1 if a rate is higher, as in sdc=2% (repeatable)", repeated),
  );
}

/** Gives an option a second spelling, which help does not list. */
export function addSpelling(command: Command, spelling: string, long: string): void {
  const original = command.options.find((option) => option.long === long) as Option;
  const other = new Option(original.isBoolean() ? spelling : `${spelling} <value>`).hideHelp();
  // Commander stores a value under this name, so both spellings share one.
  other.attributeName = (): string => original.attributeName();
  other.parseArg = original.parseArg;
  command.addOption(other);
}
