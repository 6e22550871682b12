import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ARCHITECTURES } from "../../src/experiments/kernel/arch/architectures.ts";
import { readConsole } from "../../src/experiments/kernel/console.ts";
import { framed, PacketReader } from "../../src/experiments/kernel/qemu/gdb-packets.ts";
import { ROOT } from "../support/upset.ts";

const FOLDER = join(ROOT, "test/fixtures/consoles");
const SEEDED = { seed: 1, numRuns: 200 };

/** Each file is named for its architecture. Its first line is what should be read from the rest. */
const SAVED = readdirSync(FOLDER).map((name) => {
  const [expected, ...lines] = readFileSync(join(FOLDER, name), "utf8").split("\n");
  return { name, arch: ARCHITECTURES[name.split("-")[0]], expected: JSON.parse(expected), lines };
});

function gist({ death, warning }) {
  return death ? { cause: death.cause, frames: death.frames.slice(0, 3) } : { warning };
}

test.each(SAVED)("$name", ({ arch, expected, lines }) => {
  expect(gist(readConsole(lines.join("\n"), arch))).toEqual(expected);
  expect(gist(readConsole(lines.map((line) => `[   12.345678] ${line}\r`).join("\n"), arch))).toEqual(expected);
});

test("a console that is cut off anywhere never gives another cause, nor frames that are not there", () => {
  const property = fc.property(fc.constantFrom(...SAVED), fc.nat(), ({ arch, lines }, cut) => {
    const whole = readConsole(lines.join("\n"), arch).death;
    const { death } = readConsole(lines.slice(0, cut % lines.length).join("\n"), arch);
    if (!death) return;
    expect(death.cause).toBe(whole.cause);
    expect(whole.frames).toEqual(expect.arrayContaining(death.frames));
  });
  fc.assert(property, SEEDED);
});

test("gdb packets come through whole, wherever the stream is cut", () => {
  const payload = fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("latin1"));
  const property = fc.property(fc.array(payload), fc.integer({ min: 1, max: 9 }), (payloads, size) => {
    const stream = payloads.map((each) => `+${framed(each)}`).join("");
    const reader = new PacketReader();
    const chunks = stream.match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
    expect(chunks.flatMap((chunk) => reader.push(chunk))).toEqual(payloads);
  });
  fc.assert(property, SEEDED);
  expect(framed("OK")).toBe("$OK#9a");
  expect(() => new PacketReader().push("$OK#00")).toThrow("checksum");
});
