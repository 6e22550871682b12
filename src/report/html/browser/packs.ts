import { type Content, markup } from "../../markup.js";

let elements: Map<string, HTMLElement> | undefined;
const texts = new Map<string, Promise<string>>();
const values = new Map<string, Promise<unknown>>();

function elementOf(name: string): HTMLElement | undefined {
  elements ??= new Map(
    [...document.querySelectorAll<HTMLElement>(".pack")].map((each) => [each.dataset.name ?? "", each]),
  );
  return elements.get(name);
}

export function hasPack(name: string): boolean {
  return elementOf(name) !== undefined;
}

export function unpacked(name: string): Response {
  const binary = atob(elementOf(name)?.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const inflater = new DecompressionStream("gzip");
  const writer = inflater.writable.getWriter();
  void writer.write(bytes);
  void writer.close();
  return new Response(inflater.readable);
}

/** It makes each value only once. */
export function remembered<K, V>(known: Map<K, V>, key: K, make: () => V): V {
  if (!known.has(key)) known.set(key, make());
  return known.get(key) as V;
}

export function packedText(name: string): Promise<string> {
  return remembered(texts, name, () => unpacked(name).text());
}

export function packedJson<T>(name: string): Promise<T> {
  return remembered(values, name, () => unpacked(name).json()) as Promise<T>;
}

/** The script's only way to set markup. As everywhere, all that is not `Markup` stays text. */
export function fill(element: Element, content: Content): void {
  element.innerHTML = markup`${content}`.source;
}
