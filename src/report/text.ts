/** Control characters, and those that reorder the text around them or break a line unseen. */
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\ufffe\uffff]/gu;
const FIGURES = new Intl.NumberFormat("en");

/** What a program printed must not be able to drive a terminal, or disguise itself. Line breaks are kept. */
export function printable(text: string): string {
  // Nearly all of a large report is plain ASCII, which is much quicker to tell.
  if (!/[^ -~\n]/.test(text)) return text;
  return text.replaceAll(UNPRINTABLE, (character) => {
    const digits = character.charCodeAt(0).toString(16);
    return digits.length <= 2 ? `\\x${digits.padStart(2, "0")}` : `\\u${digits.padStart(4, "0")}`;
  });
}

/** For a page, where a tab is harmless. */
export function printableWithTabs(text: string): string {
  return text.includes("\t") ? text.split("\t").map(printable).join("\t") : printable(text);
}

export function oneLine(text: string): string {
  return /[^ -~]/.test(text) ? printable(text).replaceAll("\n", "\\n") : text;
}

export function figure(value: number): string {
  return Number.isInteger(value) && Math.abs(value) < 1000 ? String(value) : FIGURES.format(value);
}

export function counted(count: number, noun: string): string {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}
