import * as z from "zod";

export const ENTRY_TYPES = ["file", "dir", "symlink", "hardlink", "fifo", "socket", "char", "block"] as const;

/** One thing in a starting tree. The folders above it are made as needed. */
export const ENTRY = z.object({
  path: z.string(),
  /** A file by default. */
  type: z.enum(ENTRY_TYPES).optional(),

  /** A file holds, in this order: a hole, `size` bytes of numbers counting up from `seed`, and `text`. */
  hole: z.number().optional(),
  size: z.number().optional(),
  seed: z.number().optional(),
  text: z.string().optional(),
  /** Or it is a copy of this file of the host's. */
  from: z.string().optional(),
  /** Of a symbolic link, or the entry that a hard link is another name for. */
  target: z.string().optional(),
  /** Major and minor. */
  device: z.tuple([z.number(), z.number()]).optional(),

  mode: z.number().optional(),
  owner: z.number().optional(),
  group: z.number().optional(),
  /** Seconds since 1970. As text they can have nine decimals. */
  mtime: z.union([z.number(), z.string()]).optional(),
  atime: z.union([z.number(), z.string()]).optional(),
  xattrs: z.record(z.string(), z.string()).optional(),
  /** As setfacl takes it, with numeric ids: `u::rw,u:1000:r,g::r,m::r,o::-`. */
  acl: z.string().optional(),
  defaultAcl: z.string().optional(),
  /** It belongs to the set-up, as a daemon's configuration does, and is never shrunk away. */
  isScaffold: z.boolean().optional(),
});
export type Entry = z.infer<typeof ENTRY>;

const STEP = z.object({
  /** `{{args}}` as a word stands for the scenario's arguments. */
  argv: z.array(z.string()),
  /** `argv` is then one shell command, whose placeholders are filled in as their quoting requires. */
  isShell: z.boolean().optional(),
  /** Relative to the tree. */
  cwd: z.string().optional(),
  stdin: z.string().optional(),
  /** A daemon: the next step starts once it listens on `{{port}}`, and it is killed after the last. */
  background: z.boolean().optional(),
});
export type Step = z.infer<typeof STEP>;

/**
 * One job, to be done by each of two builds. `{{root}}` is the tree's absolute path, and `{{port}}` a free port, in
 * steps, arguments, the environment, files' texts and link targets.
 */
export const SCENARIO = z.object({
  name: z.string(),
  sweep: z.string(),
  lane: z.string(),
  tree: z.array(ENTRY),
  steps: z.array(STEP),
  /** Those that shrinking may drop, and that `--loop` adds to. */
  args: z.array(z.string()),
  env: z.record(z.string(), z.string()).optional(),
  /** The statuses, besides 0, with which a step has done its job. */
  expectExit: z.array(z.number()).optional(),
  /** It has not done its job unless the tree changes. */
  changesTree: z.boolean().optional(),
  comparesAtime: z.boolean().optional(),
  /** Globs of the files that it only reads; by default, all of the tree. Changing one is never doing better. */
  inputs: z.array(z.string()).optional(),
  /** Globs of files whose content is free to differ, such as logs and archives. */
  opaque: z.array(z.string()).optional(),
  /** Programs that both sides take from B, to mix builds. */
  fromB: z.array(z.string()).optional(),
  /** How it departs from the plain use, by aspect, as in `{ data: "the input is empty" }`. */
  conditions: z.record(z.string(), z.string()).optional(),
  /** Why it cannot run here. */
  skip: z.string().optional(),
});
export type Scenario = z.infer<typeof SCENARIO>;
