import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // A tracer blocks in waitpid and reaps every child of its process.
    pool: "forks",
    // More than the cores of a small machine, as many tests wait for a time limit or for rsync.
    maxWorkers: 3,
    // Already compiled, so Node can load it by itself.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
