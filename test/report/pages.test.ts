import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Store } from "../../dist/campaign/store.js";
import { compare, readRuns, report } from "../../dist/index.js";
import { CHROMIUM, followCounts, offScreen, PHONE, sharedTab, WIDE } from "../support/browser.ts";
import { newPath } from "../support/folders.ts";
import { hostileDiff, hostileInject, NAME } from "../support/hostile.ts";
import {
  faultIn,
  kernelCampaign,
  longCampaign,
  serverCampaign,
  times,
  withRunFile,
  withSource,
} from "../support/made-up.ts";
import { campaignOf, savedCampaign } from "../support/stores.ts";

const KERNEL_OUTCOMES = ["CRASH", "CRASH", "NOT_MANIFESTED", "CRASH", "FAIL_SILENCE_VIOLATION"];
const mixedKernel = () => kernelCampaign((index) => (index === 6 ? "NOT_ACTIVATED" : KERNEL_OUTCOMES[index % 5]));

/** For a view that the browser itself goes to. */
const soon = (read) => expect.poll(read, { timeout: 60_000 });

function abortIn(name, line) {
  const call_chain = [
    "__pthread_kill_implementation @ ./nptl/./nptl/pthread_kill.c:44",
    "abort @ libc.so.6+0x26472",
    `${name} @ /src/db.c:${line}`,
    "put @ /src/db.c:90",
  ];
  return { signal: "SIGABRT", function: "__pthread_kill_implementation", call_chain };
}

/** Five crashes come from faults in `put`. Many more mention it. */
function crashes() {
  const runs = [
    ...times(5, (index) => ({ outcome: "CRASH", faults: [faultIn("put")], crash: abortIn("check", 10 + (index % 2)) })),
    ...times(46, (index) => ({ outcome: "CRASH", faults: [faultIn(`put_${index}`)], crash: abortIn("verify", 20) })),
    { outcome: "CRASH", faults: [faultIn("get")], detail: "exited with status 3" },
    { outcome: "CRASH", faults: [faultIn("get")], detail: "exited with status 4" },
    { outcome: "SDC", faults: [faultIn("get")], detail: "stdout has 7 for 8" },
  ];
  return campaignOf("inject", runs);
}

describe.skipIf(!CHROMIUM)(CHROMIUM ? "in Chromium" : "in Chromium (skipped: it is not installed)", () => {
  const tab = sharedTab();
  const { click, textsOf, visibleText } = tab;
  const openReport = async (dir, hash) => tab.open(await report(dir), hash);
  const textOf = async (selector) => (await textsOf(selector)).join("\n");
  const focused = () => tab.page.evaluate(() => document.activeElement.textContent);
  const settledAfter = async (action) => {
    await action;
    await tab.settled();
  };

  /** What an export says of the fields that it has too. */
  function matches({ outcome, target, faults, impact, sweep, lane, plan, disk }, hash) {
    const known = { outcome, target, impact, sweep, lane, schedule: `${plan.schedule}`, disk: disk?.state };
    Object.assign(known, { line: faults?.[0]?.source, register: faults?.[0]?.register });
    const filter = new URLSearchParams(hash.slice(1));
    const fields = [...filter.keys()].filter((field) => field in known);
    return fields.every((field) => filter.getAll(field).some((value) => [known[field]].flat().includes(value)));
  }

  const gap = [{ outcome: "DIFF", regression: true, symptom: "mtime" }, { outcome: "OK" }, null];
  test.each([
    ["a server with schedules, damage and routes", serverCampaign, 60],
    ["a kernel on two cores with a disk", mixedKernel, 60],
    ["the first release's program", () => savedCampaign("inject", "first-release"), 15],
    ["the first release's RocksDB", () => savedCampaign("rocksdb", "first-release"), 15],
    ["the first release's kernel", () => savedCampaign("kernel", "first-release"), 8],
    ["the first release's rsync", () => savedCampaign("rsync", "first-release"), 4],
    ["two builds", () => savedCampaign("diff"), 4],
    ["two builds, unfinished", () => campaignOf("diff", [...gap, gap[0]], { runs: 9 }), 4],
  ])("every count leads to that many runs, and a phone shows all, for %s", async (_, make, least) => {
    const dir = make();
    const page = await openReport(dir);
    await page.setViewportSize(PHONE);
    expect(await page.evaluate(offScreen)).toEqual([]);
    expect(await textOf("#summary > *:not(script)")).not.toMatch(/\b(NaN|undefined)\b/);
    const { followed, unlinked } = await page.evaluate(followCounts);
    expect(await page.evaluate(offScreen)).toEqual([]);
    await page.setViewportSize(WIDE);

    expect(unlinked).toEqual([]);
    expect(followed.length).toBeGreaterThanOrEqual(least);
    const exported = new Map([...readRuns(dir)].map((run) => [run.index, run]));
    for (const { hash, said, heading, runs } of followed) {
      expect([hash, heading, runs.length]).toEqual([hash, `${said} ${said === "1" ? "run" : "runs"}`, Number(said)]);
      expect([hash, runs.filter((index) => !matches(exported.get(index), hash))]).toEqual([hash, []]);
    }
  });

  test("a program's report opens with the answer, and leads from the worst line to a run's story", async () => {
    const dir = savedCampaign("inject");
    const silent = [...readRuns(dir)].filter(({ outcome }) => outcome === "SDC");
    await openReport(dir);
    expect(await textOf("h1")).toMatch(`${silent.length} of 12 faults silently corrupted data`);
    expect((await textsOf("header .whisker")).length).toBe(5 * 3);
    expect(await textOf("header .command")).toContain("upset inject --seed 1");
    expect(await textsOf("#where-it-fails tbody tr:first-child code")).toEqual(["multiply", "matmul.c:13"]);
    expect(await textsOf("#spreads h3")).toEqual(["By fault type", "By register", "By bit"]);
    expect(await textOf(".listing .silent")).toContain("sum += a[i][k] * b[k][j];");

    await click(".listing .silent .count");
    await click(".runs tbody a");
    const [{ index, detail, faults }] = silent;
    const { instruction, before, after, call_chain } = faults[0];
    for (const part of [
      detail,
      instruction,
      `${before} -> ${after}`,
      call_chain.at(-1),
      `upset replay '${dir}' ${index}`,
    ]) {
      expect(await textOf("#pane")).toContain(part);
    }
  });

  test("a server's report has its impacts, processes, damage, checks and schedules", async () => {
    await openReport(serverCampaign());
    const titles = ["Impact", "Where it fails", "Annotated code", "Damage", "Where a check pays", "Alike failures"];
    expect(await textsOf("h2")).toEqual([...titles, "Spreads"]);
    expect(await textsOf("[data-table=impact] td:nth-child(2)")).toEqual(["6", "6", "0", "3"]);
    expect(await textsOf("[data-table=schedule] tbody th, [data-table=process] tbody th")).toHaveLength(4);
    expect(await textsOf("[data-table=function] tbody code")).toContain("get (plugin.so)");
  });

  test("with no source, it lists instructions", async () => {
    const dir = savedCampaign("rocksdb");
    const [{ faults }] = readRuns(dir);
    await openReport(dir);
    await click("[data-table=code] th a", faults[0].function);
    expect(await textsOf("#pane .listing td.text")).toContain(faults[0].instruction);
  });

  test("a name finds its own runs, a number is text, and failures are grouped by the program's frame", async () => {
    const page = await openReport(crashes());
    const groups = await textsOf("[data-table=crash-groups] tbody code");
    const places = ["verify at db.c:20", "check at db.c:10", "check at db.c:11"];
    expect(groups).toEqual([
      ...places.map((each) => `SIGABRT in ${each}`),
      "exited with status 3",
      "exited with status 4",
    ]);

    await click("nav a:last-child");
    const found = async (text) => settledAfter(page.fill("[name=text]", text)).then(() => textOf("#found"));
    expect([await found(groups[1]), await found("db.c:3"), await found("7 FOR")]).toEqual([
      "3 runs",
      "8 runs",
      "1 run",
    ]);
    expect(await found("44")).toBe("51 runs");
    expect(await textOf("#search-notes")).toMatch("only the faults in put_44.Or open run 44.");
    expect(await found("put")).toBe("5 runs");
    await click("#search-notes a");
    expect(await textOf("#found")).toBe("51 runs");
  });

  test("tables sort and turn pages, and reload and Back give the same view", async () => {
    const page = await openReport(crashes());
    const names = () => textsOf("[data-table=function] tbody code");
    await click("[data-table=function] thead th button", "crash");
    expect((await names()).slice(0, 2)).toEqual(["put", "get"]);
    await click("[data-table=function] thead button");
    await settledAfter(page.fill("[data-table=function] .pager input", "5").then(() => page.keyboard.press("Enter")));
    expect(await names()).toEqual(times(8, (at) => `put_${38 + at}`));
    await click("[data-table=outcomes] thead th button", "runs");
    expect((await textsOf("[data-table=outcomes] tbody th b")).slice(0, 2)).toEqual(["CRASH", "SDC"]);

    await click("nav a:last-child");
    await settledAfter(page.check("[value=CRASH]"));
    await click(".runs thead button", "fault in");
    await click("#pane [data-step='1']");
    const list = await visibleText("#pane");
    expect(list).toMatch(/^53 runs.*put_18\b.*Rows 26 to 50 of 53/s);
    await click(".runs tbody a");
    await click(".steps a", "Next");
    await settledAfter(page.reload());
    expect(await textOf("#pane h2")).toMatch("Run 24: CRASH");

    await page.evaluate(() => history.go(-2));
    await soon(() => visibleText("#pane")).toBe(list);
    expect([await page.isChecked("[value=CRASH]"), await focused()]).toEqual([true, "run 23"]);
    await click("nav a");
    expect((await names())[0]).toBe("put_38");
  });

  test("a story has the log and its failed assertion, and a keyboard copies a command for the moved folder", async () => {
    const assertion = "db: db.c:10: check: Assertion `n > 0' failed.";
    const dir = withRunFile(crashes(), 0, "stderr", `${assertion}\n${"chatter\n".repeat(5000)}last words\n`);
    await report(dir);
    const moved = newPath("it's moved #2");
    renameSync(dir, moved);
    const page = await tab.open(join(moved, "report.html"), "#view=runs");
    await page.focus(".runs tbody a");
    await settledAfter(page.keyboard.press("Enter"));
    expect(await focused()).toMatch("Run 0: CRASH");
    expect(await textOf("#pane .alarm")).toBe(assertion);
    expect(await textOf("#pane")).toMatch(/The end of stderr(chatter\n){99,999}last words/);
    expect(await page.locator("a:text('stderr')").evaluate(({ href }) => href)).toMatch(
      /moved%20%232\/run_00000\/stderr$/,
    );

    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await soon(focused).toBe("Copied");
    const command = await page.evaluate(() => navigator.clipboard.readText());
    expect(String(execFileSync("sh", ["-c", `upset() { printf '%s|' "$@"; }; ${command}`]))).toBe(`replay|${moved}|0|`);
    await page.fill("[name=folder]", "/else/where/");
    expect(await textOf("#pane .command pre")).toMatch(/^upset replay \/else\/where 0\n/);
  });

  test("a kernel's tables agree with its headline and account for every crash, and it is dark on request", async () => {
    const path = await report(withRunFile(mixedKernel(), 0, "console.txt", "Kernel panic - not syncing\r\n"));
    const page = await tab.open(path);
    expect(await textOf("h1")).toMatch(/activated in 15 of 16 runs.*failed in 12 .*disk in 4 .*registers, here 8,/);
    expect((await textsOf("[data-table=activation-and-outcomes] tfoot .count")).slice(0, 2)).toEqual(["16", "15"]);
    const latency = "[data-table=latency-from-activation-to-the-crash-handler]";
    expect(await textsOf(`${latency} tfoot tr > *`)).toEqual(["not measured", "2", "1", "all crashes", "6", "3"]);
    expect((await textsOf(`${latency} .bar`)).length).toBeGreaterThan(0);
    expect(await textOf("h3")).toMatch(/The disk.*Crash causes.*by the subsystem.*by the core/s);
    expect(await textOf("[data-table=crash-groups]")).toContain("panic in sys_0 (register)");

    await tab.open(path, "#run-0");
    await soon(() => textOf("#pane")).toMatch(/target: code.*\(bit 3 of byte 1\).*The consoleKernel panic/s);
    const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await paper()).toBe("rgb(255, 255, 255)");
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await paper()).toBe("rgb(18, 22, 27)");
  });

  test("two builds have an index of findings, each with its sides, its runs and a script to download", async () => {
    const dir = savedCampaign("diff");
    const page = await openReport(dir);
    expect(await textOf("h1")).toBe("A regresses in 4 of 12 scenarios, from 1 cause.");
    expect(await textsOf("#coverage h3")).toEqual(["By sweep", "By lane"]);
    await click("#findings tbody th a");
    expect(await textsOf("#pane .sides pre")).toEqual(expect.arrayContaining(["1 lines\n", "1 line\n"]));
    expect(await textOf("#pane .script")).toMatch(/^#!\/bin\/sh/);
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#pane [data-download]")]);
    const store = Store.openToRead(dir);
    expect([download.suggestedFilename(), readFileSync(await download.path())]).toEqual([
      "001.sh",
      store.attachment("findings/001.sh"),
    ]);
    store[Symbol.dispose]();

    const differences = [{ observable: "stderr", path: null, a: "oops\n", b: "" }];
    await openReport(campaignOf("diff", [{ outcome: "DIFF", differences }]), "#run=0");
    expect(await textsOf(".sides td")).toEqual(["oops\n", "no line that A lacks"]);
  });

  const two = [{ outcome: "SDC" }, { outcome: "HANG" }];
  test.each([
    ...["inject", "kernel", "rsync"].map((kind) => ["empty", kind, [], { runs: 50 }, /is empty.*Unfinished: 0 of 50/s]),
    ["unfinished", "inject", two, { runs: 50 }, /1 of 2 faults.*Unfinished: 2 of 50/s],
    ["gated", "inject", two, { gates: [{ outcome: "SDC", limit: 0.1 }] }, /Gate missed: SDC at most 10%/],
    [
      "a shard",
      "inject",
      [null, two[0], null, two[1]],
      { shard: { number: 2, of: 2 } },
      /1 of 2 faults.*shard 2\/2 alone/s,
    ],
  ])("a campaign that is %s says so, and shows what it has: %s", async (_, kind, runs, header, words) => {
    await openReport(campaignOf(kind, runs, header));
    expect(await visibleText("body")).toMatch(words);
    expect(await visibleText("body")).not.toMatch(/NaN|undefined/);
    if (runs.length === 0) return;
    await click("h1 .count");
    expect(await textsOf(".runs tbody th")).toEqual([`run ${runs.indexOf(two[0])}`]);
  });

  test("over 100,000 runs are all listed, and one without a story says so", async () => {
    const dir = longCampaign(
      [{ outcome: "SDC", detail: "rare" }, ...times(99, () => ({ outcome: "NO_EFFECT" }))],
      100_200,
    );
    const page = await openReport(dir, "#view=runs&outcome=NO_EFFECT&sort.runs=-1");
    expect(await textOf("#found")).toBe("99,198 runs");
    await click(".runs tbody a");
    expect(await textOf("#pane")).toMatch(/Run 100199.*no room for its story.*upset replay/s);
    await settledAfter(page.evaluate(() => location.assign("#view=runs&text=rare")));
    await soon(() => textOf("#pane")).toMatch(/^1,002 runs.*among the 100,002 whose stories/s);
  });

  describe("a comparison", () => {
    const SOURCE = ["void copy() {", "  a = b;", "}", "void sum() {", "  s += x;", "}"];
    /** `silent` has the number of SDCs on each line, and `caught` that of the faults which were noticed. */
    async function build(folder, lines, silent, caught = 0) {
      const runs = Object.entries(silent).flatMap(([text, count]) => {
        const source = `${folder}/db.c:${lines.findIndex((line) => line.includes(text)) + 1}`;
        return times(count, () => ({ outcome: "SDC", faults: [faultIn(text === "a = b" ? "copy" : "sum", source)] }));
      });
      const rest = times(200 - runs.length, (index) => ({ outcome: index < caught ? "CORRUPTION" : "NO_EFFECT" }));
      const dir = withSource(campaignOf("inject", [...runs, ...rest]), `${folder}/db.c`, lines);
      await report(dir);
      return dir;
    }
    async function openComparison(a, b) {
      const out = newPath("page.html");
      await compare(a, b, { out });
      return tab.open(out);
    }

    test("that regresses says on which lines, though they have moved, and leads to their runs", async () => {
      const a = await build("/old", SOURCE, { "a = b": 20, "s += x": 2 });
      const b = await build(
        "/new",
        ["// A comment.", ...SOURCE.slice(3), "", ...SOURCE.slice(0, 3)],
        { "s += x": 70 },
        60,
      );
      const page = await openComparison(a, b);
      expect(await textOf("header")).toMatch(/B is a regression.*estimates.*95% confidence.*catches more.*no harm/s);
      const rows = await textsOf("[data-table=lines] tbody tr");
      expect(rows).toEqual([
        expect.stringMatching(/^db.c:3 s \+= x;2 of 200 .*70 of 200 .*worse/),
        expect.stringMatching(/^db.c:7 a = b;20 .*better/),
      ]);
      await page.setViewportSize(PHONE);
      expect(await page.evaluate(offScreen)).toEqual([]);
      await page.setViewportSize(WIDE);

      const links = await page.$$eval("#where-it-changed .count, #rates tr:first-child .count", (all) =>
        all.map(({ href, text }) => [href, text]),
      );
      expect(links).toHaveLength(10);
      for (const [href, count] of links.sort()) {
        await settledAfter(page.goto(href));
        await soon(() => textOf("#found")).toBe(`${count} runs`);
      }
    });

    test("that is undecided says what it cannot rule out", async () => {
      await openComparison(await build("/old", SOURCE, { "a = b": 4 }), await build("/old", SOURCE, { "a = b": 5 }));
      expect(await textOf("header")).toMatch(/too few runs.*may be no different/s);
      expect(await textOf("[data-table=functions] tbody")).toContain("can't tell");
    });

    test("of kernels names functions, and says how to get a report that is missing", async () => {
      const [a, b] = [3, 0].map((step) =>
        kernelCampaign((index) => (step && index % 6 === 0 ? "CRASH" : "NOT_MANIFESTED"), 240),
      );
      await report(a);
      const page = await openComparison(b, a);
      expect(await textOf("header")).toMatch(/B is a regression: code: CRASH.*after upset report/s);
      expect(await textOf("[data-table=functions] tbody")).toMatch(/^sys_0 code: CRASH0 of 12040 of 120 .*worse/);
      await page.click("[data-table=functions] .count");
      await soon(() => textOf("#found")).toBe("40 runs");
    });
  });

  test("what programs print and files are called stays text, in both kinds of report and in a comparison", async () => {
    const [injected, compared] = [await hostileInject(), await hostileDiff()];
    const comparison = newPath("page.html");
    await compare(injected, injected, { out: comparison });
    const views = [
      [comparison, ""],
      ...["", "#view=runs", `#view=runs&${new URLSearchParams({ [NAME]: NAME, text: NAME })}`].map((hash) => [
        injected,
        hash,
      ]),
      ...["#view=finding-1", "#run=0"].map((hash) => [compared, hash]),
    ];
    const texts = [];
    for (const [path, hash] of views) {
      await tab.open(path === comparison ? path : join(path, "report.html"), hash);
      texts.push(await visibleText("body"));
      expect((await textsOf("img, body script:not(.pack)")).length).toBe(0);
    }
    const having = (part) => texts.flatMap((text, view) => (text.includes(part) ? view : []));
    expect(having(NAME.slice(0, NAME.indexOf("'")))).toEqual([0, 1, 3, 4, 5]);
    expect(having("</script></pre><script>alert(1)</script>")).toEqual([0, 1, 4, 5]);
    expect(["\u001b", "\u202e", "\u0001"].flatMap(having)).toEqual([]);
    const [command] = await textsOf("#pane .command pre");
    expect(String(execFileSync("sh", ["-c", `upset() { printf %s "$2"; }; ${command}`], { cwd: compared }))).toBe(
      compared,
    );
  });
});
