/** `*` and `?` are wild. Everything else stands for itself, as C++ names and file names are full of brackets. */
export function globOf(pattern: string): RegExp {
  const escaped = pattern.replaceAll(/[^\w*?]/g, (character) => `\\${character}`);
  return new RegExp(`^${escaped.replaceAll("*", ".*").replaceAll("?", ".")}$`, "s");
}

/** The regular expression that matches just this text. */
export function escapedPattern(text: string): string {
  return text.replaceAll(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}
