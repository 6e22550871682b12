import { expect, test } from "vitest";
import { lineMap } from "../../dist/campaign/line-map.js";
import { Store } from "../../dist/campaign/store.js";
import { compare } from "../../dist/index.js";
import { runsOfFindings } from "../../dist/report/html/finding-runs.js";
import { ownFrame } from "../../dist/report/own-frame.js";
import { Contraster } from "../../dist/stats/contrast.js";
import { zFor } from "../../dist/stats/difference.js";
import { faultIn, times, withSource } from "../support/made-up.ts";
import { campaignOf } from "../support/stores.ts";

test.each([
  ["added above", "a|b", "new|a|b", { 1: 2, 2: 3 }],
  ["indented", "a|b", "  a|\tb\r", { 1: 1, 2: 2 }],
  ["edited", "a|b|c", "a|B|c", { 1: 1, 3: 3 }],
  ["moved past others", "a|b|c|d|e", "c|d|e|a|b", { 1: 4, 2: 5, 3: 1, 4: 2, 5: 3 }],
  ["moved, with a twin", "x|x|c|d|e", "c|d|e|x|x", { 3: 1, 4: 2, 5: 3 }],
])("lines that were %s are matched where that is sure", (_, before, after, map) => {
  expect(Object.fromEntries(lineMap(before.replaceAll("|", "\n"), after.replaceAll("|", "\n")))).toEqual(map);
});

test("a place's figures are those of a comparison that counted it alone, and a compiler's copy is the same function", async () => {
  const runsOf = (name, step) =>
    times(120, (index) => ({
      outcome: index % step === 0 ? "SDC" : "NO_EFFECT",
      faults: [faultIn(index % 2 ? "other" : name)],
      weight: 1 + (index % 7),
    }));
  const [a, b] = [runsOf("sum", 3), runsOf("sum.constprop.0", 5)];
  const { places } = await compare(campaignOf("inject", a), campaignOf("inject", b));
  const alone = new Contraster();
  const seen = ({ outcome, weight }, index) => ({ isHit: outcome === "SDC" && index % 2 === 0, weight });
  for (const index of a.keys()) alone.add(seen(a[index], index), seen(b[index], index));
  const known_as = { a: ["sum"], b: ["sum.constprop.0"] };
  expect(places.functions.find(({ name }) => name === "sum")).toMatchObject({ known_as, ...alone.contrast(zFor(2)) });
  expect([places.lines, places.unplaced.lines]).toEqual([[], { a: 40, b: 24 }]);
});

test("a line that was edited is not taken for the one that now has its number", async () => {
  const [a, b] = ["x = 1;", "y = 2;"].map((text) =>
    withSource(campaignOf("inject", [{ outcome: "SDC", faults: [faultIn("f", "/f.c:1")] }]), "/f.c", [text]),
  );
  const { lines } = (await compare(a, b)).places;
  expect(lines.map(({ text, only_in }) => `${only_in}: ${text}`)).toEqual(["a: x = 1;", "b: y = 2;"]);
});

test.each([
  ["raise @ ./signal/../sysdeps/posix/raise.c:26", "__assert_fail @ ./assert/./assert/assert.c:103"],
  ["gsignal @ prog+0x10", "abort @ prog+0x20", "__libc_message @ prog+0x30", "_int_free @ prog+0x40"],
  ["? @ libc.so.6+0x8aeec", "libstdc++.so.6+0x9d @ libstdc++.so.6+0x9d919", "std::terminate @ prog+0x1"],
  ["_serverAssert @ debug.c:1000", "ExceptionalCondition @ assert.c:66"],
  ["rust_panic @ /rustc/0123/library/std/src/panicking.rs:8", "core::panicking::panic_fmt @ prog+0x1"],
])("the program's own frame is above %s", (...frames) => {
  expect(ownFrame([...frames, "own @ ./src/io/own.c:1", "main @ main.c:2"])?.function).toBe("own");
  expect(ownFrame(frames)).toBeUndefined();
});

test("findings that were stored without their runs get them back, or only their examples if they do not add up", () => {
  const runs = [["-z"], ["-z", "-H"], ["--link=a"], ["-q", "--link=b"], ["-q"]];
  const findings = [
    { title: "with -z", count: 2, examples: [0], args: ["-z"] },
    { title: "with --link", count: 2, examples: [2], args: ["--link=a"] },
    { title: "merged", count: 7, examples: [4], args: ["-q"] },
  ];
  const records = runs.map((args) => ({ outcome: "DIFF", regression: true, symptom: "mtime differs", args }));
  const store = Store.openToRead(campaignOf("diff", records, {}, findings));
  expect(runsOfFindings(store)).toEqual([[0, 1], [2, 3], [4]]);
  store[Symbol.dispose]();
});
