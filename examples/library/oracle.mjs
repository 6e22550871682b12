// Tells lines in the wrong order from lines that were lost or changed.
export default function judge({ exitCode, stdout, baseline }) {
  if (exitCode !== 0) return "CRASH";
  if (stdout.equals(baseline.stdout)) return "NO_EFFECT";
  const sorted = (bytes) => bytes.toString("latin1").split("\n").sort().join("\n");
  const isComplete = sorted(stdout) === sorted(baseline.stdout);
  return { outcome: "SDC", detail: isComplete ? "lines are out of order" : "lines are lost or changed" };
}
