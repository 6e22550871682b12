import { existsSync } from "node:fs";
import { flipMemory } from "../fault.js";
import { sharedElfFile } from "../symbols/elf.js";
import { isFile, parseModules } from "../symbols/modules.js";
import { isPrivateData, type Mapping, mapsText, parseMaps } from "../tracer/maps.js";
import type { Thread } from "../tracer/thread.js";
import { allBits, type Blow, type Change, type Model } from "./model.js";
import type { FaultSettings, Region } from "./settings.js";

/** A leaf function may keep data this far below the stack pointer. */
const RED_ZONE = 128;
const PAGE_BYTES = 4096;

interface Span {
  region: Region;
  start: number;
  end: number;
}

function isOtherThreadsStack({ start, path }: Mapping, previous: Mapping | undefined): boolean {
  const isGuard = previous?.permissions === "---p" && previous.end - previous.start === PAGE_BYTES;
  return path === "[stack]" || (path === "" && isGuard && previous.end === start);
}

/** Zeroed globals lie in anonymous memory, which the kernel merges with its neighbours. Only the file knows their end. */
function imagesIn(maps: string): { base: number; end: number }[] {
  return parseModules(maps)
    .filter(({ path }) => isFile(path) && existsSync(path))
    .map(({ path, base }) => ({
      base,
      end: base + Math.ceil(sharedElfFile(path).memoryEnd / PAGE_BYTES) * PAGE_BYTES,
    }));
}

/** The process's writable memory, and of stacks only the part that this thread is using. */
function spansOf(thread: Thread): Span[] {
  const { sp } = thread.registers();
  const maps = mapsText(thread.id);
  const images = imagesIn(maps);
  return parseMaps(maps).flatMap((mapping, index, all): Span[] => {
    const { start, end } = mapping;
    if (!isPrivateData(mapping)) return [];
    if (sp >= start && sp < end) return [{ region: "stack", start: Math.max(start, sp - (sp % 8) - RED_ZONE), end }];
    if (isOtherThreadsStack(mapping, all[index - 1])) return [];
    const border = Math.min(end, images.find((image) => start >= image.base && start < image.end)?.end ?? start);
    return [
      { region: "globals", start, end: border },
      { region: "heap", start: border, end },
    ];
  });
}

function strike({ thread, bits, draw }: Blow, { regions }: FaultSettings, bytes: number): Change | undefined {
  const spans = spansOf(thread).filter(({ region }) => regions.includes(region));
  const places = spans.reduce((sum, { start, end }) => sum + (end - start) / bytes, 0);
  let offset = Math.floor(draw * places) * bytes;
  for (const { region, start, end } of spans) {
    const address = start + offset;
    offset -= end - start;
    if (offset >= 0) continue;
    const flip = flipMemory(thread.memory, address, bytes, bits);
    return { type: "memory_flip", address, width: 8 * bytes, region, places, ...flip };
  }
  return undefined;
}

/** A byte of the stack, the heap or the globals, at any instruction. A burst takes the smallest word that holds it. */
export const memory: Model = (_instruction, settings) => {
  const bytes = 2 ** Math.ceil(Math.log2(Math.ceil(settings.bits / 8)));
  return [{ bits: allBits(8 * bytes), when: "before", strike: (blow) => strike(blow, settings, bytes) }];
};
