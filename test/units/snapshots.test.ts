import fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { listing } from "../../dist/host/file-snapshot.js";
import { FolderSnapshots } from "../../dist/host/folder-snapshots.js";
import { newFolder } from "../support/folders.ts";

const PATH = fc.constantFrom("a", "b", "d", "d/a", "d/b", "d/e", "d/e/a");
const CHANGES = {
  append: (path) => fs.appendFileSync(path, "more"),
  overwrite: (path) => fs.writeFileSync(path, path),
  makeSparse: (path) => fs.truncateSync(path, 100_000),
  makeFolder: (path) => fs.mkdirSync(path),
  rename: (path, other) => fs.existsSync(other) || fs.renameSync(path, other),
  chmod: (path) => fs.chmodSync(path, 0o700),
  touch: (path) => fs.utimesSync(path, 5, 5),
};
const STAGE = fc.array(fc.tuple(fc.constantFrom(...Object.keys(CHANGES)), PATH, PATH), { maxLength: 8 });

function apply(root, stage, changes = CHANGES) {
  for (const [change, path, other] of stage) {
    try {
      changes[change](join(root, path), join(root, other));
    } catch {
      // As for a program, many changes are not possible.
    }
  }
}

/** All that a program can see of it. */
function seen(path) {
  const stats = fs.lstatSync(path, { bigint: true });
  const { ino, mode, mtimeNs } = stats;
  if (stats.isDirectory())
    return { ino, mode, mtimeNs, entries: listing(path).map((name) => [name, seen(join(path, name))]) };
  return { ino, mode, mtimeNs, content: fs.readFileSync(path, "latin1"), isSparse: 512n * stats.blocks < stats.size };
}

test("any snapshot comes back exactly, in any order, whatever a run has done since", () => {
  const visits = fc.array(fc.tuple(fc.nat(2), STAGE), { minLength: 1, maxLength: 5 });
  const property = fc.property(STAGE, STAGE, STAGE, visits, fc.boolean(), (first, second, third, visits, isLarge) => {
    // In memory, as in the sandbox: there, a folder lists its entries in the order in which they came.
    const root = fs.mkdtempSync("/dev/shm/upset-test-");
    const [snapshots, folder] = [new FolderSnapshots(root), join(root, "run")];
    try {
      fs.mkdirSync(folder);
      // A large folder is watched for changes, and not read.
      if (isLarge) fs.writeFileSync(join(root, "large"), Buffer.alloc(1024 ** 2));
      const moments = [first, second, third].map((stage, index) => {
        apply(folder, stage);
        return { snapshot: index === 0 ? snapshots.takeStart() : snapshots.take(), state: seen(folder) };
      });
      for (const [index, stage] of visits) {
        expect(snapshots.restore(moments[index].snapshot)).toBe(true);
        expect(seen(folder)).toEqual(moments[index].state);
        apply(folder, stage);
      }
    } finally {
      snapshots.wipe();
      fs.rmSync(root, { recursive: true });
    }
  });
  const overwritten = [["overwrite", "a", "a"]];
  const stashedAfterChange = [
    [],
    overwritten,
    [],
    [
      [1, [["append", "a", "a"]]],
      [0, []],
      [1, []],
    ],
    true,
  ];
  fc.assert(property, { seed: 1, numRuns: 300, examples: [stashedAfterChange] });
});

const DESTROYING = {
  remove: (path) => fs.unlinkSync(path),
  replace: (path, other) => fs.statSync(other).isFile() && fs.renameSync(other, path),
  writeByAnotherName(path) {
    fs.linkSync(path, `${path}.link`);
    fs.appendFileSync(`${path}.link`, "hidden");
    fs.unlinkSync(`${path}.link`);
  },
  writeWithOldTime(path) {
    const { atime, mtime } = fs.statSync(path);
    fs.writeFileSync(path, Buffer.alloc(fs.statSync(path).size, "x"));
    fs.utimesSync(path, atime, mtime);
  },
};

test("a large folder, of which only what has changed is looked at, comes back with its lost files too", () => {
  const root = fs.mkdtempSync("/dev/shm/upset-test-");
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  const [snapshots, folder] = [new FolderSnapshots(root), join(root, "run")];
  fs.mkdirSync(join(folder, "d/e"), { recursive: true });
  for (const path of ["a", "d/a", "d/e/a"]) fs.writeFileSync(join(folder, path), path.repeat(100_000));
  fs.mkdirSync(join(root, "many"));
  for (let name = 0; name < 200; name++) fs.writeFileSync(join(root, "many", String(name)), "");
  const withoutInodes = () =>
    JSON.stringify(seen(folder), (key, value) =>
      key === "ino" ? 0 : typeof value === "bigint" ? String(value) : value,
    );
  const [start, state] = [snapshots.takeStart(), withoutInodes()];

  const changes = { ...CHANGES, ...DESTROYING };
  const stages = fc.array(fc.tuple(fc.constantFrom(...Object.keys(changes)), PATH, PATH), { maxLength: 6 });
  for (const stage of fc.sample(stages, { seed: 1, numRuns: 150 })) {
    apply(folder, stage, changes);
    expect(snapshots.restore(start, true), String(stage)).toBe(true);
    expect(withoutInodes() === state, String(stage)).toBe(true);
  }
});

test("a file's times are given until the run changes it, and a change before a checkpoint stays earlier", () => {
  const root = newFolder();
  const snapshots = new FolderSnapshots(root);
  const timesOf = (name) => snapshots.timesOf(fs.lstatSync(join(root, name), { bigint: true }));
  for (const name of ["input", "output"]) fs.writeFileSync(join(root, name), "");
  const start = snapshots.takeStart();
  fs.appendFileSync(join(root, "output"), "x");
  expect([timesOf("input"), timesOf("output")]).toEqual(["given", "new"]);
  const checkpoint = snapshots.take();
  snapshots.restore(start);
  expect([timesOf("input"), timesOf("output")]).toEqual(["given", "given"]);
  snapshots.restore(checkpoint);
  expect([timesOf("input"), timesOf("output")]).toEqual(["given", "earlier"]);
});
