// Every change of view goes through the address, and the page is then drawn from that alone.
import { parseAddress } from "../common/address.js";

/** Where the reader was in a view, for when they come back to it. */
export interface Position {
  scroll: number;
  /** The link that they left by, and which of those that have its address. */
  link?: { href: string; nth: number };
}

/** A new view takes the focus, one that is adjusted leaves it alone, and one that is returned to restores it. */
export type Arrival = "new" | "adjusted" | "returned";

let draw: (arrival: Arrival) => void = () => {};

export function address(): URLSearchParams {
  return parseAddress(location.hash);
}

export function linksTo(href: string): HTMLElement[] {
  const links = [...document.querySelectorAll<HTMLElement>("a[href]")];
  return links.filter((link) => link.getAttribute("href") === href && !link.closest("[hidden]"));
}

function keepPosition(link?: HTMLElement): void {
  const href = link?.getAttribute("href");
  const position: Position = { ...history.state, scroll: scrollY };
  if (link && href) position.link = { href, nth: linksTo(href).indexOf(link) };
  history.replaceState(position, "");
}

export function go(to: URLSearchParams, from?: HTMLElement): void {
  keepPosition(from);
  if (String(to) !== String(address())) history.pushState(null, "", `#${to}`);
  draw("new");
}

/** An undefined value removes its key. With `replaces`, Back passes over the view that is left. */
export function adjust(changes: Record<string, string | readonly string[] | undefined>, replaces = false): void {
  const to = address();
  for (const [key, values] of Object.entries(changes)) {
    to.delete(key);
    for (const value of [values ?? []].flat()) to.append(key, value);
  }
  keepPosition();
  history[replaces ? "replaceState" : "pushState"]({ scroll: scrollY }, "", `#${to}`);
  draw("adjusted");
}

export function followAddress(drawView: typeof draw): void {
  draw = drawView;
  const arrive = (): void => draw(history.state ? "returned" : "new");
  // The browser would scroll before the view is there.
  history.scrollRestoration = "manual";
  addEventListener("popstate", arrive);
  addEventListener("scrollend", () => keepPosition());
  arrive();
}
