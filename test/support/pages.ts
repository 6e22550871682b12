import { gunzipSync } from "node:zlib";

/** The text of all that a page has packed. */
export function packsIn(html) {
  const packs = [...html.matchAll(/class="pack".*?>(.*?)</g)];
  return packs.map(([, data]) => String(gunzipSync(Buffer.from(data, "base64"))));
}

/** The script has the markup of whatever any page can show. */
export function withoutScript(html) {
  return html.replace(/<script type="module">.*?<\/script>/s, "");
}
