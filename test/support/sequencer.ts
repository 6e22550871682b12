import { BaseSequencer } from "vitest/node";

/** Started first, in this order, so that no core is left idle while one of them ends. */
const LONG_FILES = [
  "kernel/campaign",
  "inject/servers",
  "inject/runtimes",
  "inject/turns",
  "inject/explain",
  "campaign/recovery",
  "inject/programs",
  "rsync/damage",
  "inject/shortcuts",
  "inject/misdeeds",
  "campaign/campaign",
  "machines/queue",
  "rocksdb/injector",
  "kernel/cores",
  "kernel/planted",
  "campaign/campaign-file",
  "campaign/first-release",
  "campaign/package",
];

/** A process is used again only if the next file shares one too, so those that do not come last. */
function rankOf({ moduleId, project }) {
  const rank = LONG_FILES.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
  return rank >= 0 ? rank : LONG_FILES.length + Number(project.config.isolate);
}

/** In a fresh clone Vitest has no timings, and takes the largest file for the longest. */
export class LongFilesFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
