import { expect, test } from "vitest";
import { campaign, readJson } from "../support/upset.ts";

// Flips in the lookup that the read-back itself makes lead to each kind of finding within a few hundred runs.
test("the bundled workload reports each kind of finding, as db_stress would", async () => {
  const small = ["--max-key", 8, "--stress-flag", "ops_per_thread=30", "--variants", 2];
  const sites = ["--entry-fn", "rocksdb::MemTable::Get"];
  const { runs, dir } = await campaign([...sites, ...small, "--runs", 600, "--seed", 1]);

  const exampleOf = (kind) => {
    const run = runs.find(({ finding }) => finding?.kind === kind);
    expect(run, kind).toBeDefined();
    const finding = readJson(dir, `run_${String(run.index).padStart(5, "0")}`, "data_corruption.0.json");
    expect(Object.keys(finding)).toEqual(["kind", "cf", "key", "value_from_db", "value_from_expected", "op_status"]);
    return { outcome: run.outcome, ...finding };
  };
  const hex = expect.stringMatching(/^([0-9A-F]{2})+$/);

  expect(exampleOf("lost")).toMatchObject({ outcome: "SDC", value_from_db: "", value_from_expected: hex });
  expect(exampleOf("resurrected")).toMatchObject({ outcome: "SDC", value_from_expected: "" });
  const wrong = exampleOf("wrong-value");
  expect(wrong).toMatchObject({ outcome: "SDC", value_from_expected: hex, op_status: "Get: OK" });
  expect(wrong.value_from_db).not.toBe(wrong.value_from_expected);
  expect(exampleOf("detected-corruption")).toMatchObject({
    outcome: "CORRUPTION",
    op_status: expect.stringContaining("Corruption"),
  });
});
