import { subsetNumber } from "../../../experiments/differential/combinations.js";
import { type Transfer, transfer as t } from "../transfer.js";
import { basisAt, dir, HARD_LINKS, MIXED, SPARSE, STALE, SYMLINKS } from "../trees.js";

/** They all go together, and each has something to act on in the mixed tree. */
export const COMMON_FLAGS = [
  ...["-H", "-S", "--inplace", "-z", "-c", "-b", "-O", "-J"],
  ...["--numeric-ids", "-A", "-X", "-E", "--no-whole-file", "-I", "--size-only", "-u"],
];

export function combinations(size: number): Transfer[] {
  const transfers: Transfer[] = [];
  for (let number = 0; ; number++) {
    const flags = subsetNumber(COMMON_FLAGS, number);
    if (flags.length > size) return transfers;
    if (flags.length === size) transfers.push(t(["-a", ...flags], MIXED));
  }
}

/** Each way to put a file in place, with each way to keep or find another copy of it. */
const WRITING = [
  "--inplace",
  "--append-verify",
  "--delay-updates",
  "--temp-dir=staging",
  "--partial-dir=.part",
  "-S",
  "--preallocate",
];
const KEEPING = [
  "-b",
  "-b --backup-dir=saved",
  "--link-dest=../basis",
  "--copy-dest=../basis",
  "-y",
  "-H",
  "--delete-after",
  "--remove-source-files",
  "-n",
  "-R",
];

export const PAIRS: Transfer[] = [
  ...WRITING.flatMap((writing) =>
    KEEPING.map((keeping) =>
      t(
        `-a --no-whole-file ${writing} ${keeping}`,
        [
          ...STALE,
          ...HARD_LINKS,
          ...basisAt("basis"),
          dir("dest/staging"),
          ...(/-S|prealloc/.test(writing) ? SPARSE : []),
        ],
        { isIdle: keeping === "-n" },
      ),
    ),
  ),
  ...["-L", "-k", "--safe-links", "--copy-unsafe-links", "--munge-links"].flatMap((links) =>
    ["-H", "-R", "-m", "--delete", "--remove-source-files -n"].map((other) =>
      t(`-a ${links} ${other}`, SYMLINKS, { isIdle: other.endsWith("-n") }),
    ),
  ),
];
