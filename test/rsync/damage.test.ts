import { expect, test } from "vitest";
import { everyFourth, namesOf, reproduce, script } from "../support/diff.ts";
import { campaign, refusal } from "../support/upset.ts";

const RSYNC = "/usr/bin/rsync";

/** The real rsync, and then some damage at the client. */
function planted(damage) {
  return script(
    `${RSYNC} "$@"; status=$?\ncase " $* " in *" --server "* | *" --daemon "*) ;; *) ${damage} ;; esac\nexit $status`,
    "rsync",
  );
}

function rsync(a, flags, status = 0) {
  return campaign(["--a", a, "--b", RSYNC, ...flags], { command: "rsync", status });
}

const ONE = ["--sweep", "behavior", "--only", "behavior:--fsync"];

test.each([
  ["mtimes wrong by decades", "touch -d 1990-01-01 dest/new", "mtime dest/new", []],
  ["nanoseconds erased", "touch -d @$(stat -c %Y dest/new) dest/new", "mtime dest/new", []],
  ["the destination made 0777", "chmod 777 dest", "mode dest", []],
  ["a stray file beside the destination", "touch stray", "type stray", []],
  ["an extra second", "sleep 1", "wall", ["--cost"]],
  ["corruption in most runs", `${everyFourth()} || echo x >> dest/new`, "content dest/new", ["--no-sandbox"]],
  ["the source overwritten", "echo x > src/same", "content src/same", []],
])("planted damage is a finding: %s", async (_name, damage, expected, flags) => {
  const result = await rsync(planted(damage), [...ONE, ...flags], 1);
  expect(result.runs.map(({ outcome }) => outcome)).toEqual(["DIFF"]);
  expect(namesOf(result.runs[0])).toContain(expected);
  expect((await reproduce(result)).status).toBe(1);
});

test("a file sent whole shows in the literal bytes, and a needless update in the itemised list", async () => {
  const wasteful = script(`exec ${RSYNC} "$@" --whole-file --ignore-times`, "rsync");
  const { runs } = await rsync(wasteful, ["--sweep", "behavior", "--only", "--inplace --no-whole-file"], 1);
  expect(namesOf(runs[0])).toEqual(expect.arrayContaining(["literal_bytes", "itemized"]));
});

test("a build against itself does its job on every lane, with no finding", async () => {
  const { runs, summary } = await rsync(RSYNC, ["--only", "--delete-"]);
  expect(summary.findings).toEqual([]);
  const lanes = new Set(
    runs.filter(({ outcome }) => outcome === "OK").map(({ lane }) => lane.replace(/-(push|pull).*/, "")),
  );
  expect([...lanes]).toEqual(
    expect.arrayContaining(["local", "ssh", "daemon", "tcpdaemon", "tcpdaemon-auth", "rrsync"]),
  );
  expect(runs.filter(({ outcome }) => outcome !== "OK").length).toBeLessThan(runs.length / 20);
});

test("a build that does nothing is VACUOUS", async () => {
  const idle = script("true", "rsync");
  const { runs } = await campaign(["--a", idle, "--b", idle, ...ONE], { command: "rsync", status: 1 });
  expect(runs[0]).toMatchObject({ outcome: "VACUOUS", detail: "on both sides, nothing in the tree changed" });
});

test.each(["tcpdaemon", "ssh", "rrsync"])(
  "a broken server shows on the lane %s, and its script shows it too",
  async (sweep) => {
    const crashing = script(
      `case " $* " in *" --server "* | *" --daemon "*) exit 9 ;; esac; exec ${RSYNC} "$@"`,
      "rsync",
    );
    const result = await rsync(
      crashing,
      ["--sweep", sweep, "--only", `${sweep}:--fsync`, "--rrsync-a", "/usr/bin/rrsync"],
      1,
    );
    expect(new Set(result.runs.map(({ outcome }) => outcome))).toEqual(new Set(["DIFF"]));
    expect([(await reproduce(result)).status, (await reproduce(result, 0, RSYNC)).status]).toEqual([1, 0]);
  },
);

test("mixed lanes tell a broken server from a broken client", async () => {
  const badServer = script(`case " $* " in *" --server "*) exit 9 ;; esac; exec ${RSYNC} "$@"`, "rsync");
  const { runs } = await rsync(badServer, ["--matrix", "--only", "matrix:--fsync ssh-push"], 1);
  expect(runs.map(({ lane, outcome }) => `${lane} ${outcome}`)).toEqual([
    "ssh-push-b-server OK",
    "ssh-push-b-client DIFF",
  ]);
});

test("a hung daemon is timed out", async () => {
  const hung = script(`case " $* " in *" --daemon "*) sleep 600 ;; esac; exec ${RSYNC} "$@"`, "rsync");
  const { runs } = await rsync(hung, ["--sweep", "tcpdaemon", "--only", "--fsync", "--cmd-timeout", 2], 1);
  expect(runs).toMatchObject([{ outcome: "TIMEOUT", regression: true }]);
});

test("an option or a script that a build lacks is a SKIP with the reason", async () => {
  const old = script(`exec ${RSYNC} $(echo "$@" | sed s/--fsync/--fsynk/)`, "rsync");
  const { runs } = await campaign(
    ["--rsync-a", RSYNC, "--rsync-b", old, "--sweep", "behavior,rrsync", "--only", "--fsync"],
    { command: "rsync", status: 1 },
  );
  expect(runs.map(({ outcome, detail }) => `${outcome} ${detail}`)).toEqual([
    "SKIP B lacks a feature: rsync: --fsynk: unknown option",
    "SKIP B has no rrsync beside it; --rrsync-b can name one",
  ]);
});

test.each([
  [["--only", "no-such-thing"], /matches none/],
  [["--sweep", "optoins"], /no such sweep\. Near matches: options/],
])("%j is refused", async (flags, reason) => {
  expect(await refusal(["--a", RSYNC, "--b", RSYNC, ...flags], { command: "rsync" })).toMatch(reason);
});
