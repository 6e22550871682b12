import { flipMemory } from "../fault.js";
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

function regionOf({ path, start }: Mapping, previous: Mapping | undefined): Region | undefined {
  if (path.startsWith("/")) return "globals";
  if (path === "[heap]") return "heap";
  if (path !== "") return undefined;
  if (previous?.end !== start) return "heap";
  // Zeroed globals follow the initialised ones. The stack of another thread lies above a guard page.
  if (previous.path.startsWith("/") && isPrivateData(previous)) return "globals";
  const isGuard = previous.permissions === "---p" && previous.end - previous.start === PAGE_BYTES;
  return isGuard ? undefined : "heap";
}

/** The process's writable memory, and of stacks only the part that this thread is using. */
function spansOf(thread: Thread): Span[] {
  const { sp } = thread.registers();
  return parseMaps(mapsText(thread.id)).flatMap((mapping, index, all): Span[] => {
    const { start, end } = mapping;
    if (!isPrivateData(mapping)) return [];
    if (sp >= start && sp < end) return [{ region: "stack", start: Math.max(start, sp - (sp % 8) - RED_ZONE), end }];
    const region = regionOf(mapping, all[index - 1]);
    return region ? [{ region, start, end }] : [];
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
