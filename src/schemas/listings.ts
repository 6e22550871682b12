// The code that a program's faults landed in, as a store keeps it for the report.
import * as z from "zod";

export const SOURCE_LISTING = z.object({
  text: z.string(),
  /** The file has changed since the binary was built, so its lines may have moved. */
  isNewer: z.boolean(),
});
export type SourceListing = z.infer<typeof SOURCE_LISTING>;

/** Instructions in order: each one's offset in the module, in hex, and its text. */
export const DISASSEMBLY = z.array(z.tuple([z.string(), z.string()]));
export type Disassembly = z.infer<typeof DISASSEMBLY>;
