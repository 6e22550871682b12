// What the buttons do that leave the view as it is.
import { PACKS } from "../common/packed.js";
import { unpacked } from "./packs.js";

const SAYS_SO_MS = 2000;

/** A page that is served without TLS has no clipboard, and the text is then left selected. */
export async function copy(button: HTMLElement): Promise<void> {
  const text = button.nextElementSibling as HTMLElement;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => button.replaceChildren("Copy"), SAYS_SO_MS);
}

export async function download(button: HTMLElement): Promise<void> {
  const name = button.dataset.download ?? "";
  const file = new Blob([await unpacked(PACKS.download(name)).blob()], { type: "application/x-sh" });
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}
