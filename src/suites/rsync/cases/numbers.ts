// Each option that takes a number or a size: at 0, at its documented limits, and with each suffix.
import type { Entry } from "../../../schemas/scenario.js";
import { type Transfer, transfer as t } from "../transfer.js";
import { CURRENT, file, MIB, OLDER, SOURCE, STALE } from "../trees.js";

const MOST_INT = 2 ** 31 - 1;
const MOST_SIZE = "8191P";
const REFUSED = { expectExit: [1], isIdle: true };
const TCP = { lanes: /^tcpdaemon/ };

/** On both sides of what each suffix stands for. */
const SIZED = [
  ...[0, 1, 1000, 1001, 1023, 1024, 1025, 1536].map((size) => file(`src/${size}`, { size })),
  ...[1e6, MIB].map((hole) => file(`src/${hole}`, { hole })),
];
const SIZES = [0, "1B", "1K", "1kb", "1KiB", "1K+1", "1K-1", "1.5K", "1M", "1MB", "1G", "1T", "1P", MOST_SIZE];
const DELTA = [file("src/f", { size: 9000, text: "end" }), file("dest/f", { size: 9000, mtime: OLDER })];
const NEARLY_AS_OLD = [`${CURRENT}.5`, CURRENT + 1, CURRENT + 2].flatMap((mtime, at) => [
  file(`src/${at}`, { text: "1" }),
  file(`dest/${at}`, { text: "2", mtime }),
]);

function withEach(args: string, values: (string | number)[], tree: Entry[], more: Partial<Transfer> = {}): Transfer[] {
  return values.map((value) => t(`-a ${args}=${value}`, tree, more));
}

export const NUMBERS: Transfer[] = [
  ...withEach("--max-size", SIZES, SIZED),
  ...withEach("--min-size", SIZES, SIZED),
  ...withEach("--max-alloc", [0, "1M", "1024K", "2MB", "1G", "1T", "1P", MOST_SIZE], SOURCE),
  ...withEach("--max-alloc", ["1M-1"], SOURCE, REFUSED),
  ...withEach("--no-whole-file --block-size", [0, 1, "1K", "1KB", "1.5K", "128K"], DELTA),
  ...withEach("--no-whole-file --block-size", ["128K+1"], DELTA, REFUSED),
  ...withEach("--bwlimit", [0, 1000, "512K", "1MB", "1.5m", "1G"], SOURCE),
  ...withEach("--delete --max-delete", [-1, 0, 2], STALE, { expectExit: [25] }),
  ...withEach("--delete --max-delete", [3, MOST_INT], STALE),
  ...withEach("--modify-window", [-1, 0, 1, MOST_INT], [...NEARLY_AS_OLD, file("src/new")]),
  ...withEach("--timeout", [0, MOST_INT], SOURCE),
  ...withEach("--contimeout", [0, MOST_INT], SOURCE, TCP),
  ...withEach("--port", [0, 65535], SOURCE, TCP),
  ...withEach("--stop-after", [1, 525_600], SOURCE),
  ...withEach("--stop-after", [0], SOURCE, REFUSED),
  ...withEach("--compress-choice=zlib -z --compress-level", [-1, 0, 10], DELTA),
  ...withEach("--compress-choice=zstd -z --compress-level", [-131_072, 0, 19], DELTA),
  ...withEach("--compress-choice=zstd -z --compress-threads", [0, 1], DELTA),
  ...withEach("--no-whole-file --checksum-seed", [-1, 0, 1, MOST_INT], DELTA),
  ...withEach("--protocol", [27, 28], STALE),
];
