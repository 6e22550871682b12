// A daemon's own settings, in their usual values.
import { type Transfer, transfer as t } from "../transfer.js";
import { dir, SOURCE, STALE, symlink } from "../trees.js";

export function served(setting: string, more: Partial<Transfer> = {}, args = "-a"): Transfer {
  return t(args, STALE, { name: setting, module: [setting], ...more });
}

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

export const NOBODY = 65534;
export const THEIRS = [...STALE, dir("dest"), dir("dest/sub"), dir("dest/sub/gone")].map((entry) => ({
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
