import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { compare, replay, report, runDiff, runInject } from "../../dist/index.js";
import { csvLines } from "../../dist/report/csv.js";
import { jsonLines } from "../../dist/report/jsonl.js";
import { junitLines } from "../../dist/report/junit.js";
import { markdownLines } from "../../dist/report/markdown.js";
import { script } from "../support/diff.ts";
import { newPath } from "../support/folders.ts";
import { build, fileOf } from "../support/inject.ts";
import { packsIn } from "../support/pages.ts";
import { campaignOf, savedCampaign, written } from "../support/stores.ts";
import { exported, launch } from "../support/upset.ts";

const TOKEN = "zqxjkvwy'Q7ZXJKVWY";
/** Either half, since a fault can damage the other. */
const LEAK = /zqxjkvwy|ZXJKVWY/;

/** Every file but the store, the stories that the page has packed, and every export. */
function allShown(dir) {
  const files = readdirSync(dir, { recursive: true })
    .filter((name) => name !== "campaign.db" && statSync(join(dir, name)).isFile())
    .map((name) => `${name}\n${readFileSync(join(dir, name), "latin1")}`);
  const stories = packsIn(files.join(""));
  const exports = [jsonLines, csvLines, junitLines, markdownLines].map((format) => written(format, dir));
  return [...files, ...stories, ...exports].join("\n");
}

test("a value that the program prints, whole or damaged, is in the store alone, and a replay still has it", async () => {
  const log = [];
  const options = { command: [build("tell.c")], function: ["copy"], runs: 40, seed: 1, jobs: 1 };
  const { dir, summary } = await runInject({
    ...options,
    env: [`TOKEN=${TOKEN}`],
    out: newPath(),
    onLog: (line) => log.push(line),
  });
  const silent = (await exported(dir)).find(({ outcome }) => outcome === "SDC");
  const again = await replay(dir, silent.index);
  expect(again.replayed).toEqual(silent);
  expect(silent.detail).toContain("token: [$TOKEN]");
  expect(allShown(dir)).toContain("token: [part of $TOKEN]");
  expect(allShown(dir) + JSON.stringify([log, summary, again])).not.toMatch(LEAK);
  expect(statSync(join(dir, "campaign.db")).mode & 0o077).toBe(0);
});

test("nor is it in a refusal", async () => {
  const failing = { command: [build("tell.c")], expectExit: 3, jobs: 1, out: newPath() };
  const { message, stack } = await runInject({ ...failing, env: [`TOKEN=${TOKEN}`] }).catch((error) => error);
  expect(message).toContain("using [$TOKEN]");
  expect(stack + readFileSync(join(failing.out, "runner.log"), "utf8")).not.toMatch(LEAK);
  await expect(runInject({ ...failing, env: [`MY-TOKEN=${TOKEN}`] })).rejects.not.toThrow(LEAK);
});

test("a reproducer takes its values from its caller, for variables, arguments and inputs alike", async () => {
  const a = script(
    '[ "$1" = "--key=$TOKEN" ] && [ "$A" = 1 ] && grep -qF "$TOKEN" key && echo "$TOKEN" | tee "$TOKEN"',
  );
  const env = [`TOKEN=${TOKEN}`, "A=1"];
  const given = { env, args: [`--key=${TOKEN}`], input: [fileOf("key", TOKEN)] };
  const { dir, summary } = await runDiff({ ...given, a, b: script("true"), jobs: 1, out: newPath() });
  expect(allShown(dir) + JSON.stringify(summary)).not.toMatch(LEAK);
  expect(allShown(dir)).not.toContain(Buffer.from(TOKEN).toString("base64"));

  const reproduce = (variables) =>
    launch(["sh", join(dir, "run_00000/reproduce.sh")], { env: { ...process.env, ...variables } }).done;
  expect(await reproduce({ TOKEN, A: "1" })).toMatchObject({ status: 1, stdout: expect.stringContaining(`+${TOKEN}`) });
  expect(await reproduce({ A: "1" })).toMatchObject({ status: 2, stderr: expect.stringContaining("set TOKEN") });
});

test("a campaign that was stored with the value in its command and records is shown without it", async () => {
  const { spec } = Store.headerOf(savedCampaign("inject"));
  const stored = (value) =>
    campaignOf("inject", [{ outcome: "SDC", detail: `stdout: ${value}`, weight: 1 }], {
      spec: { ...spec, env: { TOKEN: value }, argv: ["/bin/prog", value] },
      command: `cd / && upset inject --seed 1 --env TOKEN=${value} -- prog ${value}`,
    });
  const [a, b] = [stored("zqxjkvwy"), stored("ZXJKVWY")];
  await report(a);
  const comparison = await compare(a, b);
  expect(allShown(a) + JSON.stringify(comparison)).not.toMatch(LEAK);
  expect(comparison.differences.map(({ setting }) => setting)).toEqual(["its arguments", "the variable TOKEN"]);
});
