import type { Scenario } from "../../schemas/scenario.js";
import { combinations, PAIRS } from "./cases/combinations.js";
import * as files from "./cases/files.js";
import * as links from "./cases/links.js";
import * as manual from "./cases/manual.js";
import * as modules from "./cases/modules.js";
import { NUMBERS } from "./cases/numbers.js";
import * as parameters from "./cases/parameters.js";
import * as paths from "./cases/paths.js";
import * as wire from "./cases/wire.js";
import { carries, type Lane, LOCAL, lanesOf, MIXED_LANES, scenarioOf } from "./lanes.js";
import type { Transfer } from "./transfer.js";

/** Transfers, and the lanes that each takes. */
interface Crossing {
  transfers: readonly Transfer[];
  lanes: readonly Lane[];
  /** Takes only one of the lanes for each transfer, each in turn, where all would cost more than they could find. */
  rotates?: boolean;
}

interface Sweep {
  crossings(scale: number): Crossing[];
  /** `all` leaves it out: always, or unless run as root. */
  isExtra?: true | "root";
}

const MANUAL = [
  ...manual.OUTPUT,
  ...manual.BEHAVIOUR,
  ...manual.LINKS,
  ...manual.METADATA,
  ...manual.SELECTION,
  ...manual.DELETION,
  ...manual.CONNECTION,
];
const SSH = lanesOf("ssh");
const DAEMON = lanesOf("daemon");
const [DAEMON_PUSH, DAEMON_PULL] = DAEMON as [Lane, Lane];
const TCP = lanesOf("tcpdaemon");
const USUAL = [...SSH, ...DAEMON];

function on(lanes: readonly Lane[], transfers: readonly Transfer[]): Crossing {
  return { transfers, lanes };
}

function spreadOver(lanes: readonly Lane[], transfers: readonly Transfer[]): Crossing {
  return { transfers, lanes, rotates: true };
}

function sweep(...crossings: Crossing[]): Sweep {
  return { crossings: () => crossings };
}

/** Locally, and on one other lane. */
function sampled(transfers: readonly Transfer[]): Sweep {
  return sweep(on([LOCAL], transfers), spreadOver(USUAL, transfers));
}

function everywhere(transfers: readonly Transfer[]): Sweep {
  return sweep(on([LOCAL, ...USUAL], transfers));
}

/** The names are abdiff's, but for `daemonconf`, `forms`, `mixed` and `numbers`. */
export const SWEEPS: Record<string, Sweep> = {
  options: sweep(on([LOCAL], manual.METADATA)),
  behavior: sweep(on([LOCAL], [...manual.BEHAVIOUR, ...manual.LINKS])),
  selection: sweep(on([LOCAL], manual.SELECTION)),
  recv: sweep(on([LOCAL], manual.DELETION)),
  misc: sweep(on([LOCAL], [...manual.OUTPUT, ...manual.CONNECTION])),
  gaps: sampled([...paths.WRITTEN_FILES, ...paths.SPECIAL_FILES, ...paths.PIPED_FILES]),
  numbers: sweep(spreadOver([LOCAL, ...SSH, LOCAL, ...DAEMON, ...TCP], NUMBERS)),

  forms: {
    crossings: () => [spreadOver([LOCAL, ...SSH, LOCAL, ...DAEMON, LOCAL], MANUAL.flatMap(paths.inOtherForms))],
  },
  pathshape: sweep(
    on([LOCAL, ...USUAL], paths.SOURCE_SHAPES),
    on([LOCAL], paths.STATEFUL_SHAPES),
    spreadOver(USUAL, paths.STATEFUL_SHAPES),
  ),
  destshape: everywhere(paths.DEST_SHAPES),
  name: everywhere(paths.NAMES),
  filesfrom: sampled(paths.LISTS),
  placement: everywhere(paths.PLACEMENT),
  intree: sweep(on([LOCAL], links.IN_DESTINATION), spreadOver(SSH, links.IN_DESTINATION)),
  intree2: sweep(on([LOCAL], links.IN_SOURCE), spreadOver(SSH, links.IN_SOURCE)),

  mode: sampled(files.MODES),
  size: sampled(files.SIZES),
  filetype: sampled(files.TYPES),
  typetrans: sampled(files.TYPE_CHANGES),
  tsprec: sampled(files.TIMES),
  redo: sampled(files.LEFTOVERS),
  proto: sampled(wire.PROTOCOLS),
  wire: sweep(on([LOCAL], wire.ALGORITHMS), spreadOver(SSH, wire.ALGORITHMS), spreadOver(DAEMON, wire.ALGORITHMS)),

  ssh: sweep(on(SSH, MANUAL)),
  daemon: sweep(on(DAEMON, [...MANUAL, ...modules.MODULES])),
  daemonconf: sweep(
    on(DAEMON, parameters.OF_MODULES),
    on(TCP, parameters.OF_LISTENING),
    on(lanesOf("tcpdaemon-auth"), parameters.OF_PASSWORDS),
  ),
  daemonsym: sweep(on([DAEMON_PUSH], links.IN_DESTINATION)),
  daemonpull: sweep(on([DAEMON_PULL], links.IN_SOURCE)),
  daemonesc: sweep(on(DAEMON, links.CONFINEMENT)),
  tcpdaemon: sweep(spreadOver(lanesOf("tcpdaemon", "tcpdaemon-auth"), [...MANUAL, ...paths.PLACEMENT])),
  rrsync: sweep(spreadOver(lanesOf("rrsync"), [...MANUAL, ...paths.PLACEMENT])),
  mixed: sweep(spreadOver(MIXED_LANES, [...MANUAL, ...wire.ALGORITHMS])),

  pairwise: sampled(PAIRS),
  combo: { crossings: () => [on([LOCAL], combinations(2))] },
  combo3: { crossings: () => [on([LOCAL], combinations(3))] },
  combo4: { crossings: () => [on([LOCAL], combinations(4))], isExtra: true },
  scale: { crossings: () => [on([LOCAL], [...files.large(500), ...files.DEEP]), spreadOver(USUAL, files.DEEP)] },
  bigscale: {
    crossings: (scale) => [on([LOCAL], files.large(scale)), spreadOver(USUAL, files.large(scale))],
    isExtra: true,
  },

  priv: {
    ...sweep(
      on([LOCAL, ...USUAL], files.PRIVILEGED),
      on(DAEMON, [...modules.UNPRIVILEGED_MODULES, ...parameters.PRIVILEGED]),
    ),
    isExtra: "root",
  },
  daemonchroot: {
    ...sweep(spreadOver(lanesOf("daemon-chroot"), [...MANUAL, ...paths.PLACEMENT, ...files.PRIVILEGED])),
    isExtra: "root",
  },
};

/** For `--matrix`. */
export const MATRIX: Sweep = sweep(on(MIXED_LANES, [...MANUAL, ...wire.ALGORITHMS, ...wire.PROTOCOLS]));

export function scenariosOf(name: string, { crossings }: Sweep, scale: number): Scenario[] {
  return crossings(scale).flatMap(({ transfers, lanes, rotates }) =>
    transfers.flatMap((transfer, index) => {
      const able = lanes.filter((lane) => carries(lane, transfer));
      const taken = rotates && able.length > 0 ? [able[index % able.length] as Lane] : able;
      return taken.map((lane) => scenarioOf(name, transfer, lane));
    }),
  );
}
