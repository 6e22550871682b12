import { UsageError } from "../../../host/errors.js";
import type { Span } from "../../../schemas/kernel.js";
import { maskBytes } from "../bytes.js";
import type { Profile } from "../spec.js";
import type { Testbed } from "../testbed.js";
import { addressOf, rangeOf, spanOf } from "./places.js";

function sections(testbed: Testbed): Span[] {
  const between = (start: string, end: string): Span =>
    spanOf(testbed, { start: testbed.symbols.need(start), end: testbed.symbols.need(end) });
  const { freedBss = "" } = testbed.arch;
  return [
    between("_sdata", "_edata"),
    between("__bss_start", testbed.symbols.find(freedBss) ? freedBss : "__bss_stop"),
  ];
}

function narrowed(testbed: Testbed): Span[] {
  const { ranges, plant } = testbed.spec;
  if (plant) {
    const start = addressOf("--plant", plant.place, testbed.symbols);
    if (testbed.symbols.isCode(start))
      throw new UsageError(`--plant: ${plant.place} is code, so it needs --target code`);
    if (testbed.symbols.locate(start)) return [spanOf(testbed, { start, end: start + BigInt(plant.value.length / 2) })];
    throw new UsageError(`--plant: ${plant.place} is not in the kernel's image`);
  }
  if (ranges.length === 0) return sections(testbed);
  const overlaps = ranges.flatMap((text) => {
    const wanted = spanOf(testbed, rangeOf(text, testbed.symbols));
    return sections(testbed).map(({ start, end }) => ({
      start: Math.max(start, wanted.start),
      end: Math.min(end, wanted.end),
    }));
  });
  const left = overlaps.filter(({ start, end }) => start < end);
  if (left.some(({ start, end }) => end - start < maskBytes(testbed.spec))) {
    throw new UsageError(`--mask ${testbed.spec.mask} is wider than the data of a --range`);
  }
  if (left.length > 0) return left;
  throw new UsageError("--range holds none of the kernel's initialised or uninitialised data");
}

/** The bytes that data faults are drawn from, and those of them whose use no trace shows. */
export function dataSites(testbed: Testbed): Pick<Profile, "data" | "readByHardware"> {
  if (!testbed.spec.targets.some(({ name }) => name === "data")) return { data: [], readByHardware: [] };
  const tables = testbed.symbols.all.filter(({ name }) => testbed.arch.readByHardware.test(name));
  return {
    data: narrowed(testbed),
    readByHardware: tables.map(({ address, size }) => spanOf(testbed, { start: address, end: address + BigInt(size) })),
  };
}
