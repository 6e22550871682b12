// The build's second step: from what tsc has put in dist/, makes the bundles that src/host/bundle.ts loads, and
// the script of the report.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { BUNDLES_FOLDER, filesOfBundle, V8_FLAGS } from "../dist/host/bundle.js";
import { KINDS } from "../dist/library/kinds.js";

const DIST = fileURLToPath(new URL("../dist/", import.meta.url));
const BYTECODE_SCRIPT = fileURLToPath(new URL("bytecode.mjs", import.meta.url));
/** The first two find their native code beside their own files. Few campaigns need the others. */
const EXTERNAL = ["better-sqlite3", "koffi", "bullmq", "ioredis"];

function urlExpression(path) {
  return `new URL(${JSON.stringify(relative(DIST, path))}, distUrl).href`;
}

/** Of anything but one of upset's own modules, which esbuild takes in. */
const OUTSIDE_IMPORT = /\bimport\((?!"\.)/g;

/**
 * A script has no `import.meta`, and one that is loaded from bytecode cannot call `import()`. Each module keeps the URL
 * of its own file, by which it finds native/ and other programs.
 */
const moduleSyntax = {
  name: "module-syntax",
  setup(bundler) {
    bundler.onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (!path.startsWith(DIST)) return undefined;
      const contents = readFileSync(path, "utf8")
        .replaceAll("import.meta.url", urlExpression(path))
        .replaceAll(OUTSIDE_IMPORT, "importModule(");
      return { contents };
    });
  },
};

/** A worker runs the modules of only the experiment that it is asked for. */
function workerEntry() {
  const paths = KINDS.map(({ experiment }) => fileURLToPath(experiment.module));
  const importers = paths.map((path) => `[${urlExpression(path)}]: () => import(${JSON.stringify(path)})`);
  return `
    export { serveRequests } from "./executors/worker-loop.js";
    export const experiments = { ${importers.join(", ")} };`;
}

/** Gives the files that went into it. */
async function bundle(name, entry, external = []) {
  const { source, bytecode } = filesOfBundle(name);
  const { metafile } = await build({
    stdin: { contents: entry, resolveDir: DIST },
    outfile: source,
    bundle: true,
    platform: "node",
    format: "cjs",
    external: [...EXTERNAL, ...external],
    plugins: [moduleSyntax],
    banner: { js: '(function (module, require, __dirname, distUrl, importModule) { "use strict";' },
    footer: { js: "})" },
    logOverride: { "empty-import-meta": "error" },
    // Comments are half of the text, and what they hold beyond ASCII would double its size in memory.
    minifyWhitespace: true,
    lineLimit: 120,
    legalComments: "none",
    metafile: true,
  });
  execFileSync(process.execPath, [...V8_FLAGS[name], BYTECODE_SCRIPT, source, bytecode], { stdio: "inherit" });
  return Object.keys(metafile.inputs);
}

/** The bundles hold copies of packages, whose licences ask that their notices go with them. */
function writeLicences(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const files = readdirSync(folder).filter((file) => /^licen[sc]e/i.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
    return [`== ${folder.split("node_modules/").at(-1)}`, ...texts].join("\n\n");
  });
  writeFileSync(join(BUNDLES_FOLDER, "LICENSES.txt"), notices.join("\n\n"));
}

/** iced-x86 reads it from `__dirname`. */
function copyDecoder() {
  const file = "iced_x86_bg.wasm";
  copyFileSync(createRequire(import.meta.url).resolve(`iced-x86/${file}`), join(BUNDLES_FOLDER, file));
}

/** The pages' script. It shares modules with the rest of upset, and takes nothing from them that needs Node. */
async function bundleForBrowser() {
  const unusedBuiltins = {
    name: "unused-builtins",
    setup(bundler) {
      bundler.onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false }));
    },
  };
  const { metafile } = await build({
    entryPoints: [join(DIST, "report/html/browser/main.js")],
    outfile: join(DIST, "report/html/browser.js"),
    bundle: true,
    format: "esm",
    plugins: [unusedBuiltins],
    minifyWhitespace: true,
    lineLimit: 120,
    metafile: true,
  });
  const [needed] = Object.values(metafile.outputs).flatMap(({ imports }) => imports);
  if (needed) throw new Error(`the pages' script needs ${needed.path}, which no browser has`);
}

await bundleForBrowser();
const inputs = await Promise.all([
  // The decoder is a fifth of all the code, and the command needs it only to explain a run.
  bundle("command", 'export * from "./cli/program.js";', ["iced-x86"]),
  bundle("worker", workerEntry()),
]);
writeLicences(inputs.flat());
copyDecoder();
