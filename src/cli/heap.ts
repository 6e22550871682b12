import { setFlagsFromString } from "node:v8";

/** Left alone, V8 lets a long campaign's garbage grow to four times what is alive. A library must not set this. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=50");
}
