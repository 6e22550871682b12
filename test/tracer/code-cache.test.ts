import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import iced from "iced-x86";
import { beforeAll, expect, test } from "vitest";
import { Cache } from "../../dist/experiments/process/dbt/cache.js";
import { Run } from "../../dist/experiments/process/run/run.js";
import { runToHit } from "../../dist/experiments/process/trigger/waypoints.js";
import { classify } from "../../dist/experiments/process/x86/critical.js";
import { compile } from "../support/compile.ts";
import { newFolder, newPath } from "../support/folders.ts";
import { trial, withTracee } from "../support/trial.ts";

let program;
let profiled;

beforeAll(async () => {
  program = compile(["gnarly.cc", "-O1", "-mno-red-zone"]);
  profiled = await trial(program, { targets: ["op", "recurse"], functions: "" });
});

/** The slow way to the same answer: the critical instructions of each op, by single steps through the real code. */
function stepThroughOps({ profile }) {
  return withTracee(
    [program],
    (tracee, thread, code) => {
      return profile.ops.map(({ place }) => {
        runToHit(tracee, thread, [code.addressOf(place)], 1);
        const places = [];
        const start = thread.registers();
        for (let { pc, sp } = start; sp <= start.sp; { pc, sp } = thread.registers()) {
          const decoder = new iced.Decoder(64, thread.memory.read(pc, 15), 0);
          const instruction = decoder.decode();
          if (classify(instruction)) places.push(code.placeOf(pc));
          instruction.free();
          decoder.free();
          tracee.step(thread);
        }
        return places;
      });
    },
    { LD_BIND_NOW: "1" },
  );
}

test("a program computes the same in the code cache as on its own", () => {
  expect(profiled.profileOutput).toBe(execFileSync(program, { encoding: "utf8" }));
});

test("a cache that takes over another's translations has none to make", () => {
  const folder = newFolder();
  const outputIn = (cache) => {
    const output = newPath();
    const run = new Run(cache, { argv: [program], env: {}, folder, output }, {});
    run.finish();
    run[Symbol.dispose]();
    return readFileSync(output, "utf8");
  };
  const [first, second] = [new Cache({ scratch: folder }), new Cache({ scratch: folder })];
  outputIn(first);
  second.load(first.save());
  let translated = 0;
  second.onTranslated = () => translated++;
  expect([outputIn(second), translated]).toEqual([profiled.profileOutput, 0]);
});

test("the profile lists exactly the critical instructions that single steps find", () => {
  const [{ calls, paths, instructions }] = profiled.profile.targets;
  const logged = calls.map(([call]) => paths[call.path].map((number) => instructions[number].place));
  const stepped = stepThroughOps(profiled);
  expect(logged.map((places) => places.length > 300)).toEqual([true, true, true, true]);
  expect(logged.map((places) => places.length)).toEqual(stepped.map((places) => places.length));
  expect(logged).toEqual(stepped);
});

test("calls nested in another target, and in themselves, are calls too", () => {
  const { calls, paths } = profiled.profile.targets[1];
  const outermostFirst = calls[0].toSorted((a, b) => a.hit - b.hit);
  const lengths = outermostFirst.map((call) => paths[call.path].length);
  expect(outermostFirst.map(({ hit }) => hit)).toEqual([1, 2, 3, 4]);
  expect(lengths).toEqual([...new Set(lengths)].sort((a, b) => b - a));
});

test("a nested call ends at the exception or longjmp that leaves it", async () => {
  const { profile } = await trial(program, { targets: ["op", "thrower", "jumper"], functions: "" });
  for (const { calls, paths, instructions } of profile.targets.slice(1)) {
    const functions = calls.flat().flatMap(({ path }) => paths[path].map((number) => instructions[number].function));
    expect(functions.length).toBeGreaterThan(0);
    expect(functions).not.toContain("op");
  }
});

test("every site that is drawn from it can be reached", async () => {
  for (let seed = 0; seed < 40; seed++) {
    expect((await profiled.inject(profiled.site(seed), false)).verdict.detail).toBe("flip_disabled");
  }
});
