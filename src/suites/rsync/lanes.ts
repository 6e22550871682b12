import { ARGS } from "../../experiments/differential/scenario.js";
import type { Entry, Scenario, Step } from "../../schemas/scenario.js";
import { RECEIVER_ROOT, SENDER_ROOT, type Transfer } from "./transfer.js";

/** The far end has a name of its own, so that it can be another build. */
export const CLIENT = "rsync";
export const SERVER = "rsync-server";
export const RRSYNC = "own-rrsync";

/** Stand-ins for ssh. Each drops the host's name, and runs the rest as sshd would. */
export const SCRIPTS: Record<string, string> = {
  "local-shell": '#!/bin/sh\nshift\neval "exec $*"\n',
  "forced-shell": `#!/bin/sh\nshift\nSSH_ORIGINAL_COMMAND="$*" exec ${RRSYNC} "$UPSET_ROOT"\n`,
};

interface Transport {
  /** Before a path at the far end. */
  prefix: string;
  /** Whether the far end takes the tree for the root of all paths. */
  isConfined: boolean;
  args: string[];
  env?: Record<string, string>;
  /** The daemon's settings, if there is one. */
  module?: string[];
  listens?: boolean;
  /** Arguments and paths that it refuses by design. */
  refuses?: RegExp;
}

const CONFIG = "{{root}}/etc/rsyncd.conf";
const TCP = { prefix: "rsync://127.0.0.1:{{port}}/m/", isConfined: true, args: [], listens: true };
const PIPED = {
  ...{ prefix: "host::m/", isConfined: true, args: [] },
  env: { RSYNC_CONNECT_PROG: `exec ${SERVER} --daemon --config="$UPSET_ROOT/etc/rsyncd.conf"` },
};

const TRANSPORTS = {
  ssh: { prefix: "host:", isConfined: false, args: ["-e", "local-shell", `--rsync-path=${SERVER}`] },
  daemon: { ...PIPED, module: [] },
  tcpdaemon: { ...TCP, module: [] },
  "tcpdaemon-auth": {
    ...{ ...TCP, prefix: "rsync://tester@127.0.0.1:{{port}}/m/", env: { RSYNC_PASSWORD: "secret" } },
    module: ["auth users = tester", "secrets file = {{root}}/etc/secrets"],
  },
  "daemon-chroot": { ...PIPED, module: ["use chroot = yes"] },
  rrsync: {
    ...{ prefix: "host:", isConfined: true, args: ["-e", "forced-shell"] },
    refuses:
      /(^|[/=])\.\.(\/|$)|^(-[LKks]|--(copy-(unsafe-)?links|secluded-args|protect-args|write-devices|remote-option|debug).*|-M.*)$/,
  },
} satisfies Record<string, Transport>;

export type TransportName = keyof typeof TRANSPORTS;

/** How a transfer gets from one end to the other. */
export interface Lane {
  name: string;
  transport?: Transport;
  isPull?: boolean;
  /** The end that both sides take from B. */
  fromB?: string;
}

export const LOCAL: Lane = { name: "local" };

export function lanesOf(...names: TransportName[]): Lane[] {
  return names.flatMap((name) =>
    [false, true].map((isPull) => ({
      name: `${name}-${isPull ? "pull" : "push"}`,
      transport: TRANSPORTS[name],
      isPull,
    })),
  );
}

/** A's client with B's server, and A's server with B's client, each against B at both ends. */
export const MIXED_LANES: Lane[] = lanesOf("ssh", "daemon").flatMap((lane) => [
  { ...lane, name: `${lane.name}-b-server`, fromB: SERVER },
  { ...lane, name: `${lane.name}-b-client`, fromB: CLIENT },
]);

export function carries({ name, transport }: Lane, { lanes, args, sources = [], dest }: Transfer): boolean {
  return (
    (lanes?.test(name) ?? true) && ![...args, ...sources, dest ?? ""].some((word) => transport?.refuses?.test(word))
  );
}

/** It has to stand before the first module. */
function isGlobal(setting: string): boolean {
  return /^(motd|pid file|port|address|socket options|listen backlog|daemon |proxy protocol)/.test(setting);
}

/** An option would override the parameter of its name. */
function daemonCommand({ module = [] }: Transfer): string[] {
  const place = Object.entries({ address: "127.0.0.1", port: "{{port}}" })
    .filter(([name]) => !module.some((setting) => setting.startsWith(`${name} =`)))
    .map(([name, value]) => `--${name}=${value}`);
  return [SERVER, "--daemon", "--no-detach", ...place, `--config=${CONFIG}`];
}

function daemonFiles(transport: Transport, { module = [] }: Transfer): Entry[] {
  if (!transport.module) return [];
  const settings = [
    ...["log file = /dev/null", "reverse lookup = no", "use chroot = no", ...module.filter(isGlobal)],
    ...["[m]", "path = {{root}}", "read only = no", "munge symlinks = no"],
    // Started by root, a daemon would otherwise become nobody, and fail at every push.
    ...(process.getuid?.() === 0 ? ["uid = 0", "gid = 0"] : []),
    ...[...transport.module, ...module.filter((line) => !isGlobal(line))],
  ];
  return [
    { path: "etc/rsyncd.conf", text: `${settings.join("\n")}\n`, isScaffold: true },
    ...(settings.some((line) => line.startsWith("secrets"))
      ? [{ path: "etc/secrets", text: "tester:secret\n", mode: 0o600, isScaffold: true }]
      : []),
  ];
}

export function scenarioOf(sweep: string, transfer: Transfer, lane: Lane): Scenario {
  const { transport, isPull, fromB } = lane;
  const { sources = ["src/"], dest = "dest/", after = [], stdin } = transfer;
  const rootFor = (isFar: boolean | undefined): string => (isFar && transport?.isConfined ? "" : "{{root}}");
  const placed = (word: string): string =>
    word.replace(SENDER_ROOT, rootFor(isPull)).replace(RECEIVER_ROOT, rootFor(transport && !isPull));
  const far = (path: string): string =>
    transport?.isConfined
      ? transport.prefix + placed(path).replace(/^\//, "")
      : `${transport?.prefix ?? ""}${placed(path)}`;

  const operands = [
    ...sources.map(isPull ? far : placed),
    ...(dest === null ? [] : [isPull ? placed(dest) : far(dest)]),
  ];
  const command = (args: string[]): string[] => [
    ...[CLIENT, ...(transfer.printsItself ? [] : ["--stats", "-i"]), ...(transport?.args ?? [])],
    ...[...args, ...operands],
  ];
  const steps: Step[] = [
    ...(transport?.listens ? [{ argv: daemonCommand(transfer), background: true }] : []),
    { argv: command([ARGS]), stdin },
    ...after.map((next) => ("args" in next ? { argv: command(next.args.map(placed)) } : next)),
  ];

  const { name, expectExit, isIdle, comparesAtime, opaque } = transfer;
  return {
    ...{ name: `${sweep}:${name}`, sweep, lane: lane.name, steps, args: transfer.args.map(placed) },
    tree: [...transfer.tree, ...(transport ? daemonFiles(transport, transfer) : [])],
    ...{ env: { ...transport?.env, ...transfer.env }, expectExit, changesTree: !isIdle, comparesAtime, opaque },
    ...{
      inputs: transfer.args.includes("--remove-source-files") ? [] : ["src", "src/*"],
      fromB: fromB === undefined ? undefined : [fromB],
    },
  };
}
