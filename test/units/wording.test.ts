import { expect, test } from "vitest";
import { symptomOf } from "../../src/experiments/differential/symptom.ts";
import { plural } from "../../src/host/plural.ts";
import { code } from "../../src/report/html/common/cells.ts";

test.each([
  ["tar: can't link 'a' to 'b'", "tar: can't link _ to _"],
  ["can't read it, and won't try", "can't read it, and won't try"],
  ["the file's name is b'x', not 't'", "the file's name is b_, not _"],
])("a symptom takes no apostrophe for a quote: %s", (a, gist) => {
  expect(symptomOf([{ observable: "stderr", a, b: "" }])).toBe(`stderr says: ${gist}`);
});

test("only a count of one is singular", () => {
  expect([0, 1, 2].map((count) => plural(count, "run"))).toEqual(["0 runs", "1 run", "2 runs"]);
});

test("a list may wrap at its commas, and a number may not", () => {
  expect(code("a=1,b=9,999,999").source).toBe("<code>a=1,<wbr>b=9,999,999</code>");
});
