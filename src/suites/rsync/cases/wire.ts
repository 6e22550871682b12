// What the two ends agree on before they start.
import { type Transfer, transfer as t } from "../transfer.js";
import { file, MIXED, OLDER } from "../trees.js";

const DELTA = [
  file("src/f", { size: 70_000, seed: 2, text: "end" }),
  file("src/pack.gz", { size: 5000 }),
  file("dest/f", { size: 70_000, mtime: OLDER }),
];

export const PROTOCOLS: Transfer[] = [29, 30, 31].flatMap((version) =>
  ["", "-H -S", "-z --no-whole-file", "--delete -c", ...(version > 29 ? ["-A -X"] : [])].map((args) =>
    t(`-a --protocol=${version} ${args}`, MIXED),
  ),
);

export const ALGORITHMS: Transfer[] = [
  ...["md4", "md5", "sha1", "xxh64", "xxh3", "xxh128", "md5,xxh64"].map((name) =>
    t(`-a -c --no-whole-file --checksum-choice=${name}`, DELTA),
  ),
  t("-a --checksum-choice=none", DELTA),
  t("-a --no-whole-file --checksum-seed=32761", DELTA),
  ...["", "--compress-level=1", "--compress-level=9", "--skip-compress=gz", "--compress-threads=2"].map((args) =>
    t(`-a -z --no-whole-file ${args}`, DELTA),
  ),
  ...["zlib", "zlibx", "lz4", "zstd"].map((name) => t(`-a -z --no-whole-file --compress-choice=${name}`, DELTA)),
  t("-a --iconv=utf8,latin1", [file("src/café")], {
    name: "--iconv, sending",
    lanes: /^(local|(ssh|.*daemon.*)-push)/,
    module: ["charset = latin1"],
  }),
  t("-a --iconv=utf8,latin1", [file("src/caf\udce9")], {
    name: "--iconv, receiving",
    lanes: /^(ssh|.*daemon.*)-pull/,
    module: ["charset = latin1"],
  }),
];
