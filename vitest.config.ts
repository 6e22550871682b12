import { defineConfig } from "vitest/config";
import { LongFilesFirst } from "./test/support/sequencer.ts";

/** These may trace in their own process. A tracer reaps every child, and takes on a seccomp filter for good. */
const TRACING = [
  "test/tracer/*.test.ts",
  "test/units/{output-judge,snapshots}.test.ts",
  "test/inject/ground-truth.test.ts",
];

const COMMON = {
  // A tracer blocks in waitpid, so threads will not do.
  pool: "forks",
  // Already compiled, so Node can load it by itself.
  server: { deps: { external: [/\/dist\//] } },
  testTimeout: 180_000,
  hookTimeout: 180_000,
};

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    sequence: { sequencer: LongFilesFirst },
    // More than the cores of a small machine, as many tests wait for a time limit or for rsync.
    maxWorkers: 4,
    projects: [
      {
        test: {
          ...COMMON,
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: TRACING,
          // Loading the library takes a second, which a process then pays once and not for each file.
          isolate: false,
          setupFiles: ["test/support/fresh-modules.ts"],
        },
      },
      { test: { ...COMMON, name: "isolated", include: TRACING } },
    ],
  },
});
