// What the two ends agree on before they start.
import { type Transfer, transfer as t } from "../transfer.js";
import { dir, file, MIXED, OLDER, SOURCE, STALE, symlink } from "../trees.js";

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

function served(setting: string, more: Partial<Transfer> = {}, args = "-a"): Transfer {
  return t(args, STALE, { name: setting, module: [setting], ...more });
}

/** The daemon's own settings. */
export const MODULES: Transfer[] = [
  served("incoming chmod = Fo-r,Dg+w"),
  served("outgoing chmod = F600"),
  served("fake super = yes"),
  served("numeric ids = yes"),
  served("filter = - extra", {}, "-a --delete"),
  served("dont compress = *", {}, "-a -z"),
  served("read only = yes", { lanes: /pull/ }),
  served("write only = yes", { lanes: /push/ }),
  served("refuse options = checksum", { expectExit: [4], isIdle: true, lanes: /push/ }, "-a -c"),
  served("hosts allow = 127.0.0.1"),
  served("ignore nonreadable = yes"),
  served("open noatime = yes", { comparesAtime: true }),
  served("transfer logging = yes"),
  served("max connections = 4", { module: ["max connections = 4", "lock file = {{root}}/lock"] }),
  served("temp dir = /staging", { tree: [...STALE, dir("staging")], lanes: /push/ }),
  ...["{{root}}/", "{{root}}/here", "{{root}}/src/.."].map((path) =>
    served(`path = ${path}`, { tree: [...STALE, symlink("here", ".")] }, "-a --no-whole-file --delete"),
  ),
  t("-a", SOURCE, {
    name: "pre-xfer exec",
    module: ['pre-xfer exec = echo "$RSYNC_REQUEST" > "$RSYNC_MODULE_PATH/request"'],
  }),
];

const NOBODY = 65534;
const THEIRS = [...STALE, dir("dest"), dir("dest/sub"), dir("dest/sub/gone")].map((entry) => ({
  ...entry,
  owner: NOBODY,
  group: NOBODY,
}));

/** A daemon that root starts usually serves as another user, who may be unable to list the module's top. */
export const UNPRIVILEGED_MODULES: Transfer[] = [0o755, 0o711].map((mode) =>
  t("-a --no-whole-file --delete", [...THEIRS, dir(".", { mode })], {
    name: `served as nobody, from a folder of ${mode.toString(8)}`,
    module: [`uid = ${NOBODY}`, `gid = ${NOBODY}`],
  }),
);
