// Each parameter of rsyncd.conf at its edges, in the manual's order. modules.ts has the usual values of some.
import type { Entry } from "../../../schemas/scenario.js";
import { named, type Transfer } from "../transfer.js";
import { ATTRIBUTES, dir, file, OWNERS, STALE, SYMLINKS, symlink } from "../trees.js";
import { NOBODY, served, THEIRS } from "./modules.js";

const MOST_INT = "2147483647";
const BOTH = ["yes", "no"];
const [PUSH, PULL] = [{ lanes: /push/ }, { lanes: /pull/ }];
/** The daemon turns the client away. */
const DENIED = { expectExit: [5], isIdle: true };
const PARTLY = { expectExit: [23] };
const ROOT = "$RSYNC_MODULE_PATH";

interface More extends Partial<Omit<Transfer, "args" | "tree">> {
  args?: string;
  /** Besides a stale destination. */
  files?: Entry[];
  tree?: Entry[];
}

/** `module` has the settings that the parameter needs beside it. */
function withEach(parameter: string, values: readonly string[], more: More = {}): Transfer[] {
  const { args, files = [], module = [], ...rest } = more;
  return values.map((value) => {
    const setting = `${parameter} = ${value}`.trimEnd();
    return served(setting, { tree: [...STALE, ...files], module: [...module, setting], ...rest }, args);
  });
}

/** A log holds times and byte counts, so a later step picks the lines about files. */
function logged(...module: string[]): More {
  const after = [{ argv: ["sh", "-c", "grep -s -e changed -e deep log; true"] }];
  return { module: ["log file = {{root}}/log", ...module], opaque: ["log"], after };
}

const LISTING: More = { sources: ["src/"], dest: null, isIdle: true, printsItself: true, ...PULL };
const RULES = [file("rules", { text: "# a comment\r\n\r\ndeep\r\nextra" }), file("empty", { text: "" })];
const FILTERING: More = { args: "-a --delete", files: RULES, ...PARTLY };
const RULE_FILES = ["{{root}}/rules", "{{root}}/empty"];
const CHMODS = ["", "D2775,F664", "a=,u+rwX"];
const LOOPBACK = ["127.0.0.0/8", "127.0.0.1/255.255.255.255", "0.0.0.0/0", "127.0.0.2, 127.0.0.1"];

export const OF_MODULES: Transfer[] = [
  ...withEach("motd file", ["{{root}}/empty", "{{root}}/rules", "{{root}}/absent"], { files: RULES }),
  ...withEach("comment", ["", "a = b # é %RSYNC_MODULE_NAME%"]),
  ...withEach("path", ["{{root}}/./", "{{root}}//", "%UPSET_ROOT%"]),
  ...withEach("path", ["{{root}}/absent", ""], DENIED),
  ...withEach("use chroot", ["false", "0"]),
  ...withEach("numeric ids", ["no"]),
  ...withEach("munge symlinks", ["true"], { tree: [...SYMLINKS, symlink("src/munged", "/rsyncd-munged/real")] }),
  ...withEach("insecure links", BOTH, { files: [symlink("via", ".")], sources: ["via/src/"], dest: "via/dest/" }),
  ...withEach("charset", ["utf8", "UTF-8//IGNORE"], { args: "-a --iconv=utf8", files: [file("src/café")] }),
  ...withEach("max connections", ["0", "1", MOST_INT], { module: ["lock file = {{root}}/lock"] }),
  ...withEach("max connections", ["-1"], { module: ["lock file = {{root}}/lock"], ...DENIED }),
  ...withEach("log file", ["{{root}}/log", "{{root}}/absent/log", ""], logged("transfer logging = yes")),
  ...withEach("syslog facility", ["local7", "no such"]),
  ...withEach("syslog tag", ["", "rsyncd.%RSYNC_USER_NAME%"]),
  ...withEach("max verbosity", ["0", "1"], { args: "-a -v" }),
  ...withEach("lock file", ["{{root}}/empty"], { module: ["max connections = 1"], files: RULES }),
  ...withEach("lock file", ["{{root}}/absent/lock"], { module: ["max connections = 1"], ...DENIED }),
  ...withEach("read only", ["false"]),
  ...withEach("read only", ["true"], { ...LISTING }),
  ...withEach("write only", ["false"]),
  ...withEach("write only", ["true"], PUSH),
  ...withEach("write only", ["yes"], { ...PULL, expectExit: [1, 12], isIdle: true }),
  ...withEach("open noatime", ["no", "unset"], { comparesAtime: true, args: "-a --open-noatime" }),
  ...withEach("list", BOTH),
  ...withEach("fake super", ["true", "no"], { tree: ATTRIBUTES, args: "-a -A -X" }),
  ...withEach("filter", ["", "+ sub/ - /src/sub/** - /dest/sub/**", "merge,- {{root}}/rules"], FILTERING),
  ...withEach("exclude", ["", "new deep", "sub/"], FILTERING),
  ...withEach("include", ["", "deep"], { ...FILTERING, module: ["exclude = deep new"] }),
  ...withEach("exclude from", RULE_FILES, FILTERING),
  ...withEach("include from", RULE_FILES, { ...FILTERING, module: ["exclude = deep new"] }),
  ...withEach("incoming chmod", CHMODS),
  ...withEach("outgoing chmod", CHMODS),
  ...withEach("hosts allow", ["", ...LOOPBACK]),
  ...withEach("hosts allow", ["127.0.0.2"], DENIED),
  ...withEach("hosts deny", ["", "127.0.0.2/32"]),
  ...withEach("hosts deny", ["127.0.0.1"], DENIED),
  ...withEach("reverse lookup", ["yes"], { module: ["hosts allow = localhost*"] }),
  ...withEach("forward lookup", ["yes"], { module: ["hosts allow = localhost"] }),
  ...withEach("forward lookup", ["no"], { module: ["hosts allow = localhost"], ...DENIED }),
  ...withEach("ignore errors", BOTH, { args: "-a -L --delete", files: [symlink("src/broken", "nowhere")], ...PARTLY }),
  ...withEach("ignore nonreadable", ["true", "no"], { files: [file("src/private", { mode: 0 })], ...PARTLY }),
  ...withEach("transfer logging", ["true", "no"], logged()),
  ...withEach("log format", ["", "%o %i %f%L %l %B %M %m %u %%", "%-20n|%10l|%'l"], logged("transfer logging = yes")),
  ...withEach("timeout", ["0", MOST_INT]),
  ...withEach("refuse options", ["", "c delete* !delete-during", "* !a !v !stats !log-format !out-format !i"]),
  ...withEach("dont compress", ["", "*.GZ changed"], { args: "-a -z" }),
  ...withEach("early exec", ["true", `echo "$RSYNC_MODULE_NAME" > "${ROOT}/early"`]),
  ...withEach("early exec", ["false"], DENIED),
  ...withEach("pre-xfer exec", ["", `echo "$RSYNC_ARG0 $RSYNC_HOST_ADDR" > "${ROOT}/before"`]),
  ...withEach("post-xfer exec", ["false", `echo "$RSYNC_EXIT_STATUS" > "${ROOT}/after"`]),
  ...withEach("temp dir", ["", "/staging/"], { files: [dir("staging")] }),
];

/** It stands in for a proxy: it sends the header, and then passes bytes both ways. */
const THROUGH_PROXY = {
  RSYNC_CONNECT_PROG:
    "exec bash -c 'exec 3<> /dev/tcp/127.0.0.1/$UPSET_PORT; " +
    'printf "PROXY TCP4 127.0.0.2 127.0.0.1 1 873\\r\\n" >&3; cat <&3 & exec cat >&3\'',
};

/** What only a daemon with a port of its own looks at. */
export const OF_LISTENING: Transfer[] = [
  ...withEach("pid file", ["{{root}}/pid", "{{root}}/stale"], { files: [file("stale")], opaque: ["pid", "stale"] }),
  ...withEach("port", ["{{port}}", "0{{port}}"]),
  ...withEach("address", ["127.0.0.1", "localhost"]),
  ...withEach("socket options", ["", "TCP_NODELAY,SO_KEEPALIVE SO_RCVBUF=65536"]),
  ...withEach("listen backlog", ["1", MOST_INT]),
  ...withEach("proxy protocol", ["no"]),
  ...withEach("proxy protocol hosts", ["127.0.0.1", "127.0.0.0/8"], {
    module: ["proxy protocol = yes", "hosts allow = 127.0.0.2"],
    env: THROUGH_PROXY,
  }),
];

const SECRETS = [
  file("commented", { text: "# a comment\r\nother:x\r\ntester:secret", mode: 0o400 }),
  file("readable", { text: "tester:secret\n", mode: 0o644 }),
];
const READABLE = { files: SECRETS, module: ["secrets file = {{root}}/readable"] };

export const OF_PASSWORDS: Transfer[] = [
  ...withEach("auth users", ["", "other:deny, test*:rw", ", other, tester"]),
  ...withEach("auth users", ["tester:deny", "other"], DENIED),
  ...withEach("auth users", ["tester:ro"], PULL),
  ...withEach("secrets file", ["{{root}}/commented"], { files: SECRETS }),
  ...withEach("secrets file", ["{{root}}/absent"], DENIED),
  ...withEach("auth digest", ["md4", "sha512"]),
  ...named("protocol 29,", withEach("auth digest", ["sha512"], { args: "-a --protocol=29", ...DENIED })),
  ...withEach("strict modes", ["no"], READABLE),
  ...withEach("strict modes", ["yes"], { ...READABLE, ...DENIED }),
];

const CONVERTER = file("convert", {
  mode: 0o755,
  text: "#!/bin/sh\nwhile read -r kind _; do case $kind in uid | gid) echo daemon ;; *) echo 7 ;; esac; done\n",
});
const AS_NOBODY = [`uid = ${NOBODY}`, `gid = ${NOBODY}`];

/** These need root. */
export const PRIVILEGED: Transfer[] = [
  ...withEach("daemon chroot", ["{{root}}"], { module: ["path = /"] }),
  ...withEach("daemon chroot", ["/"]),
  ...withEach("use chroot", ["true"], { module: ["path = {{root}}/./"] }),
  ...withEach("name converter", ["", "{{root}}/convert"], {
    tree: [...OWNERS, CONVERTER],
    module: ["numeric ids = no"],
  }),
  ...withEach("uid", ["nobody", "root"], { tree: THEIRS }),
  ...withEach("gid", ["*", `${NOBODY}, 1`], { tree: THEIRS, module: AS_NOBODY }),
  ...withEach("daemon uid", ["0", "root"]),
  ...withEach("daemon gid", ["0", String(NOBODY)]),
];
