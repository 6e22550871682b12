// The code that a program's faults landed in, as an experiment attaches it and the report reads it.

export interface SourceListing {
  text: string;
  /** The file has changed since the binary was built, so its lines may have moved. */
  isNewer: boolean;
}

/** Instructions in order, each with its offset in the module, in hex. */
export type Disassembly = [offset: string, text: string][];

export function sourceName(path: string): string {
  return `source:${path}`;
}

export function disassemblyName(module: string, name: string): string {
  return `disassembly:${module}:${name}`;
}

/** Undefined for a place without debug info, which is `module+0xoffset`. */
export function fileAndLine(source: string): { file: string; line: number } | undefined {
  const [, file, line] = /^(.+):(\d+)$/s.exec(source) ?? [];
  return file === undefined ? undefined : { file, line: Number(line) };
}
