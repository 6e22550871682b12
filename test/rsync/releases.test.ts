// Regressions that users reported, in real releases. Set UPSET_RSYNCS to a folder with each under its version.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { namesOf } from "../support/diff.ts";
import { campaign } from "../support/upset.ts";

test.for([
  [715, "3.4.1", "3.3.0", "intree:-K --no-whole-file, within local", "exit"],
  [724, "3.2.7", "3.5.0", "placement:-b --inplace --no-whole-file --backup-dir= absolute local", "stderr"],
  [726, "3.2.7", "3.5.0", "options:--open-noatime local", "atime src/f"],
  [910, "3.2.7", "3.5.0", "recv:--delete-missing-args --files-from=list local", "type dest/extra"],
  [915, "3.2.7", "3.5.0", "placement:--link-dest= beside daemon-push", "hardlinks dest/same"],
  [916, "3.2.7", "3.5.0", "filetype:a hole and two bytes -S --preallocate local", "blocks dest/holey"],
])("report %d", async ([, a, b, only, expected], { skip }) => {
  const [pathA, pathB] = [a, b].map((version) => join(process.env.UPSET_RSYNCS ?? "", version));
  skip(!existsSync(pathA) || !existsSync(pathB), `UPSET_RSYNCS names no folder with rsync ${a} and ${b}`);
  const { runs } = await campaign(["--a", pathA, "--b", pathB, "--only", only], { command: "rsync", status: 1 });
  expect(namesOf(runs[0])).toContain(expected);
});
