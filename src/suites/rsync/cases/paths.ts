// The same places, named in every way that users name them.
import type { Entry } from "../../../schemas/scenario.js";
import { RECEIVER_ROOT, SENDER_ROOT, type Transfer, transfer as t } from "../transfer.js";
import { basisAt, dir, file, HARD_LINKS, hardlink, moved, OLDER, SOURCE, STALE, symlink } from "../trees.js";

/** The transfer with both of its operands in each other form. Those that name their own are left alone. */
export function inOtherForms(each: Transfer): Transfer[] {
  if (each.sources || each.dest !== undefined) return [];
  const form = (name: string, source: string, dest: string, more: Entry[] = []): Transfer => ({
    ...{ ...each, name: `${each.name}, ${name}`, sources: [source], dest },
    tree: [...each.tree, ...more],
  });
  return [
    form("absolute", `${SENDER_ROOT}/src/`, `${RECEIVER_ROOT}/dest/`),
    form("by ..", "side/../src/", "side/../dest/", [dir("side")]),
    form("through a link", "here/src/", "here/dest/", [symlink("here", ".")]),
  ];
}

/** A folder at the receiver: how an option names it, where it really is, and what else that takes. */
const FOLDER_FORMS: [name: string, argument: string, path: string, more: Entry[]][] = [
  ["inside", "aux", "dest/aux", []],
  ["beside", "../aux", "aux", []],
  ["absolute", `${RECEIVER_ROOT}/aux`, "aux", []],
  ["through a link", "via/aux", "dest/real/aux", [symlink("dest/via", "real")]],
];

/** The options that name a folder at the receiver, and the state in which each uses it. */
const FOLDER_OPTIONS: [args: string, tree: (path: string) => Entry[]][] = [
  ["-b --backup-dir=", (path) => [...STALE, dir(path)]],
  ["-b --inplace --no-whole-file --backup-dir=", (path) => [...STALE, file(`${path}/changed`)]],
  ["--temp-dir=", (path) => [...STALE, dir(path)]],
  [
    "--no-whole-file --partial-dir=",
    (path) => [...moved(STALE, "src/sub", "elsewhere"), file(`${path}/changed`, { size: 4000 })],
  ],
  ["--link-dest=", (path) => [...SOURCE, dir("dest"), ...basisAt(path)]],
  ["--copy-dest=", (path) => [...SOURCE, dir("dest"), ...basisAt(path)]],
  ["--no-whole-file --compare-dest=", (path) => [...SOURCE, dir("dest"), ...basisAt(path)]],
];

export const PLACEMENT: Transfer[] = [
  ...FOLDER_OPTIONS.flatMap(([args, tree]) =>
    FOLDER_FORMS.map(([name, argument, path, more]) =>
      t(`-a ${args}${argument}`, [...tree(path), ...more], {
        name: `${args} ${name}`,
        // A daemon keeps these two inside the destination.
        lanes: name === "beside" && /temp|partial/.test(args) ? /^(?!.*daemon.*push)/ : undefined,
      }),
    ),
  ),
  t("-a --link-dest=../first --link-dest=../second", [
    ...SOURCE,
    file("first/same", { mode: 0o600 }),
    ...basisAt("second"),
  ]),
  t("-a -y -y --no-whole-file --compare-dest=../aux", [
    file("src/v2.bin", { size: 9000, text: "!" }),
    file("aux/v1.bin", { size: 9000, mtime: OLDER }),
  ]),
  t("-a -b --delete --backup-dir=../not/there/yet --suffix=.1", STALE),
  t("-a --delay-updates --partial-dir=.part", STALE),
];

/** A file of the client's: how an option names it, and what it takes to have `text` there. */
function fileForms(text: string): [name: string, argument: string, more: Partial<Transfer>][] {
  const tree = [file("lists/list", { text }), symlink("via", "lists"), symlink("alias", "lists/list")];
  return [
    ["relative", "lists/list", { tree }],
    ["absolute", "{{root}}/lists/list", { tree }],
    ["by ..", "src/../lists/list", { tree }],
    ["through a link", "via/list", { tree }],
    ["a link itself", "alias", { tree }],
    ["stdin", "-", { stdin: text }],
    ["a pipe by name", "/dev/stdin", { stdin: text }],
    ["a pipe by number", "/dev/fd/0", { stdin: text }],
  ];
}

const FILE_OPTIONS: [args: string[], text: string][] = [
  [["--files-from="], "changed\nsub/deep\n"],
  [["--exclude-from="], "changed\n# a comment\nsub/\n"],
  [["--include-from=", "--exclude=*"], "changed\nnew\n"],
  [["--filter=merge "], "- changed\n"],
];

function listed(args: string, text: string, tree = STALE): Transfer {
  return t(`-a ${args} --files-from=list`, [...tree, file("list", { text })], {
    name: `${args} ${JSON.stringify(text)}`.trim(),
  });
}

export const LISTS: Transfer[] = [
  ...FILE_OPTIONS.flatMap(([[option, ...rest], text]) =>
    fileForms(text).map(([name, argument, { tree = [], stdin }]) =>
      t(["-a", `${option}${argument}`, ...rest], [...STALE, ...tree], { name: `${option} ${name}`, stdin }),
    ),
  ),
  listed("-0", "changed\0sub/deep\0"),
  listed("-r --delete", "sub\n"),
  listed("--no-R", "sub/deep\nnew\n"),
  listed("", "/new\n./changed\nsub/./deep\n\n# none\n"),
  listed("", "new\r\nchanged"),
  listed("--ignore-missing-args", "new\nabsent\n"),
  listed("", "to-sub/deep\n", [...STALE, symlink("src/to-sub", "sub")]),
  t("-a --files-from=:list", [...STALE, file("list", { text: "new\n" })], { lanes: /^ssh/ }),
];

/** Files that the client writes. Their own bytes hold times and seeds, so a later step reads them. */
export const WRITTEN_FILES: Transfer[] = ["out/file", "{{root}}/out/file", "src/../out/file", "via/file"].flatMap(
  (path) => {
    const tree = [...STALE, dir("out"), symlink("via", "out"), ...moved(STALE.slice(SOURCE.length), "dest", "twin")];
    const opaque = ["out/*"];
    const replay = { argv: ["rsync", "-a", "-i", `--read-batch=${path}`, "twin/"] };
    return [
      t(["-a", `--log-file=${path}`, "--log-file-format=%o %n"], tree, {
        opaque,
        after: [{ argv: ["cat", "out/file"] }],
      }),
      t(["-a", "--no-whole-file", `--write-batch=${path}`], tree, { opaque, after: [replay] }),
      t(["-a", `--only-write-batch=${path}`], tree, {
        opaque,
        after: [{ argv: ["sh", "-c", "cat out/file | rsync -ai --read-batch=- twin/"] }],
      }),
    ];
  },
);

/** Names that are no ordinary files. */
export const SPECIAL_FILES: Transfer[] = [
  ...["/dev/null", "/dev/stderr"].map((path) => t(["-a", `--log-file=${path}`, "--log-file-format=%o %n"], STALE)),
  ...["--exclude-from=", "--include-from=", "--filter=merge "].map((option) => t(["-a", `${option}/dev/null`], STALE)),
];

/** The first transfer has written a batch. Each of these commands then has a pipe where a file is usual. */
const WITH_PIPES: [name: string, command: string][] = [
  ...["/dev/stdin", "/dev/fd/0"].map((path): [string, string] => [
    `--read-batch=${path}`,
    `cat batch | rsync -ai --read-batch=${path} twin/`,
  ]),
  ["--read-batch from a FIFO", "cat batch > fifo & rsync -ai --read-batch=fifo twin/"],
  ...["--write-batch", "--only-write-batch"].map((option): [string, string] => [
    `${option} to a FIFO`,
    `cat fifo > batch & rsync -a ${option}=fifo src/ twin/ && wait && rsync -ai --read-batch=batch twin/`,
  ]),
  ["--log-file to a pipe", "rsync -a --log-file=/dev/stdout --log-file-format='%o %n' src/ twin/ | cat"],
  ...["--files-from", "--exclude-from", "--include-from"].map((option): [string, string] => [
    `${option} a FIFO`,
    `echo changed > fifo & rsync -ai ${option}=fifo src/ twin/`,
  ]),
];

export const PIPED_FILES: Transfer[] = [
  ...WITH_PIPES.map(([name, command]) =>
    t(
      "-a --write-batch=batch",
      [...STALE, ...moved(STALE.slice(SOURCE.length), "dest", "twin"), { path: "fifo", type: "fifo" }],
      {
        ...{ name, lanes: /^local/, opaque: ["batch*", "fifo.sh"] },
        after: [{ argv: ["sh", "-c", command] }],
      },
    ),
  ),
  t("-a --early-input=/dev/stdin", SOURCE, {
    ...{ lanes: /daemon/, stdin: "early\n" },
    module: ['early exec = cat > "$RSYNC_MODULE_PATH/heard"'],
  }),
];

/** Folders on the way that may be entered and not listed, as home folders often are. */
const UNLISTABLE = [...moved(moved(STALE, "src", "home/src"), "dest", "home/dest"), dir("home", { mode: 0o311 })];

const LINKED_SOURCE = [...SOURCE, symlink("to-src", "src"), symlink("src/to-sub", "sub")];

export const SOURCE_SHAPES: Transfer[] = [
  ["src"],
  ["src/."],
  ["./src//sub/"],
  ["src/new"],
  ["src/link"],
  ["src/new", "src/sub"],
  ["src/", "src/sub/"],
  ["to-src"],
  ["to-src/"],
  ["to-src/sub/deep"],
  ["src/to-sub/"],
  [`${SENDER_ROOT}/src/./sub`],
].flatMap((sources) =>
  ["-a", "-a -R"].map((args) => t(args, LINKED_SOURCE, { name: `${args} ${sources.join(" ")}`, sources })),
);

/** What these options do with one file depends on the files before it. */
const STATEFUL: [args: string, tree: Entry[]][] = [
  ["-H", HARD_LINKS],
  ["-H --no-inc-recursive", HARD_LINKS],
  ["-H --delete", [...HARD_LINKS, file("dest/one", { mtime: OLDER }), hardlink("dest/sub/three", "dest/one")]],
  ["-H --link-dest=../aux", [...HARD_LINKS, file("aux/src/one")]],
  ...["--delete-delay", "--delay-updates", "-b --backup-dir=old", "-y --no-whole-file", "-m"].map(
    (args): [string, Entry[]] => [args, [...STALE, dir("src/empty")]],
  ),
];
const THROUGH_A_LINK = `${SENDER_ROOT}/to-src`;
const SEARCH_ONLY = { mode: 0o111 };

export const STATEFUL_SHAPES: Transfer[] = [
  ...STATEFUL.map(([args, tree]) =>
    t(`-a ${args}`, moved(tree, "dest", "dest/src"), { name: `${args} src dest`, sources: ["src"], dest: "dest" }),
  ),
  t("-a -H", HARD_LINKS, { name: "-H src/one src/sub dest", sources: ["src/one", "src/sub"], dest: "dest" }),

  // With -O, as the times that implied folders get depend on a race.
  ...["-R", "-R --no-implied-dirs", "-R -k", "-R -K --delete"].flatMap((args) =>
    ["/sub", "/sub/deep", "/./sub/deep"].map((rest) =>
      t(`-a -O ${args}`, LINKED_SOURCE, {
        name: `${args} by an absolute path through a link, to ${rest}`,
        sources: [THROUGH_A_LINK + rest],
      }),
    ),
  ),
  t("-a --files-from=list", [...LINKED_SOURCE, file("list", { text: "new\nto-sub/deep\n" })], {
    name: "--files-from by an absolute path through a link",
    sources: [THROUGH_A_LINK],
  }),

  ...["", "-R", "--delete -b --backup-dir=../old", "--delay-updates"].flatMap((args) => [
    t(`-a ${args}`, [...moved(STALE, "src", "home/user/src"), dir("home", SEARCH_ONLY)], {
      name: `${args} from under a folder that cannot be listed`.trim(),
      sources: [`${SENDER_ROOT}/home/user/./src/`],
    }),
    t(`-a ${args}`, [...moved(STALE, "dest", "home/user/dest"), dir("home", SEARCH_ONLY)], {
      name: `${args} to under a folder that cannot be listed`.trim(),
      dest: `${RECEIVER_ROOT}/home/user/dest/`,
    }),
  ]),
];

const DESTINATIONS = [
  ...SOURCE,
  dir("real"),
  symlink("to-real", "real"),
  symlink("chain", "to-real"),
  file("old", { mtime: OLDER }),
  symlink("to-old", "old"),
];

export const DEST_SHAPES: Transfer[] = [
  ...["dest", "real", "real/.", "to-real", "to-real/", "chain/new/", "real/../dest/", `${RECEIVER_ROOT}/to-real/`].map(
    (dest) => t("-a --delete", DESTINATIONS, { name: `a folder to ${dest}`, dest }),
  ),
  ...["fresh", "fresh/", "old", "to-old", "real", "to-real/renamed"].map((dest) =>
    t("-a", DESTINATIONS, { name: `a file to ${dest}`, sources: ["src/new"], dest }),
  ),
  t("-a --no-whole-file", UNLISTABLE, {
    name: "under a folder that cannot be listed",
    sources: ["home/src/"],
    dest: "home/dest/",
  }),
  t("-a", SOURCE, { name: "a file to the working folder", sources: ["src/new"], dest: "." }),
  t("-a --mkpath", DESTINATIONS, { name: "--mkpath for a file", sources: ["src/new"], dest: "to-real/a/b/renamed" }),
  t("-r", SOURCE, { name: "no destination", dest: null, isIdle: true, printsItself: true, lanes: /^local|pull/ }),
];

const AWKWARD = [
  "a b",
  " lead",
  "trail ",
  "-dash",
  "it's",
  'q"q',
  "$HOME",
  "a;b&c",
  "back\\slash",
  "new\nline",
  "st*r?[x]",
  "~tilde",
  "#hash",
  "colon:",
  "é世界",
  "x".repeat(255),
];

export const NAMES: Transfer[] = [
  ...AWKWARD.map((name) =>
    t("-a", [file(`src/${name}/f`)], {
      name: `operand ${JSON.stringify(name.slice(0, 12))}`,
      sources: [`src/${name}/`],
      dest: `./dest ${name.slice(0, 200)}/`,
      lanes: /[*\\\n]/.test(name) ? /^local/ : undefined,
    }),
  ),
  ...["-a", "-a -b --delete", "-a --delay-updates"].map((args) =>
    t(
      args,
      [...AWKWARD.slice(0, -1), "x".repeat(250), "bad\udcff\udcfebytes"].flatMap((name) => [
        file(`src/${name}`),
        file(`dest/${name}`, { text: "old", mtime: OLDER }),
      ]),
      { name: `in the tree ${args}` },
    ),
  ),
];
