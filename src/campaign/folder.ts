import { appendFileSync, closeSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { outlastingFullDisk } from "../host/disk.js";
import { codeOf, messageOf, UsageError } from "../host/errors.js";
import { openLock, tryLock } from "../host/lock.js";
import { toBytes } from "../host/names.js";
import type { RunFile } from "./experiment.js";

export const STORE_FILE = "campaign.db";
export const SUMMARY_FILE = "summary.json";
export const REPORT_FILE = "report.html";
/** Scripts and other machines know a manifest by this name. */
export const MANIFEST_FILE = "handout.db";
const FINDINGS_FILE = "findings.log";
export const LOG_FILE = "runner.log";

export function isRunFolder(name: string): boolean {
  return /^run_\d{5,}$/.test(name);
}

export function runFolder(campaign: string, index: number): string {
  return join(campaign, `run_${String(index).padStart(5, "0")}`);
}

/** A campaign's folder, held against any other upset that would write to it. */
export class CampaignFolder implements Disposable {
  readonly path: string;
  readonly #lock: number;

  private constructor(path: string) {
    this.path = path;
    this.#lock = openLock(path);
    if (tryLock(this.#lock)) return;
    closeSync(this.#lock);
    throw new UsageError(`another upset is running a campaign in ${path}`);
  }

  /** Refuses a folder that holds results, upset's or another tool's. */
  static create(out: string): CampaignFolder {
    const path = resolve(out);
    try {
      mkdirSync(path, { recursive: true });
    } catch (error) {
      const cause = codeOf(error) === "EEXIST" ? "a file has that name. Choose another --out." : messageOf(error);
      throw new UsageError(`cannot make the folder ${path}: ${cause}`);
    }
    const folder = new CampaignFolder(path);
    const taken = readdirSync(path).find((name) => [STORE_FILE, SUMMARY_FILE].includes(name) || isRunFolder(name));
    if (taken === undefined) return folder;
    folder[Symbol.dispose]();
    throw new UsageError(
      `${path} already holds a campaign (${taken}). Choose another --out, or go on with it: upset resume DIR`,
    );
  }

  static reopen(dir: string): CampaignFolder {
    return new CampaignFolder(resolve(dir));
  }

  /** For runs outside the sandbox. What a killed campaign leaves here, the next one clears. */
  get scratch(): string {
    return join(this.path, ".upset-scratch");
  }

  log(message: string): void {
    this.#append(LOG_FILE, `${new Date().toISOString()} ${message}\n`);
  }

  logFinding(index: number, finding: string): void {
    this.#append(FINDINGS_FILE, `run ${index}: ${JSON.stringify(finding).slice(1, -1)}\n`);
  }

  writeRunFiles(index: number, files: readonly RunFile[]): void {
    const folder = runFolder(this.path, index);
    // An earlier try may have been killed between its files and its commit.
    if (existsSync(folder)) rmSync(folder, { recursive: true });
    for (const file of files) this.writeFile(file, folder);
  }

  writeFile({ path, data, isExecutable }: RunFile, folder = this.path): void {
    mkdirSync(toBytes(dirname(join(folder, path))), { recursive: true });
    writeFileSync(toBytes(join(folder, path)), data, { mode: isExecutable ? 0o777 : 0o666 });
  }

  #append(name: string, line: string): void {
    outlastingFullDisk(() => appendFileSync(join(this.path, name), line));
  }

  [Symbol.dispose](): void {
    closeSync(this.#lock);
  }
}
