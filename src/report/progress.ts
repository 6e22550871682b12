import { SingleBar } from "cli-progress";
import { MOST_RUNS } from "../campaign/experiment.js";
import type { Progress } from "../campaign/scheduler.js";

const PLAIN_LINE_EVERY_MS = 5000;

function duration(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

function shareDone({ done, total, workDone }: Progress): number {
  return workDone ?? done / total;
}

/** A bar on a terminal, and a plain line now and then anywhere else. */
export class ProgressDisplay {
  readonly #stream: NodeJS.WriteStream;
  #bar: SingleBar | undefined;
  /** A resumed campaign starts with runs done, and they say nothing of the pace. */
  #start: { share: number; at: number } | undefined;
  #printedAt = -Infinity;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  update(progress: Progress): void {
    const now = performance.now();
    this.#start ??= { share: shareDone(progress), at: now };
    const status = this.#status(progress, (now - this.#start.at) / (shareDone(progress) - this.#start.share));

    if (this.#stream.isTTY) {
      this.#bar ??= this.#startBar(progress, status);
      const { msLeft } = progress;
      const elapsed = now - this.#start.at;
      const timeUsed = msLeft === undefined ? 0 : elapsed / (elapsed + msLeft + 1);
      this.#bar.update(Math.max(shareDone(progress), timeUsed), { status });
    } else if (now - this.#printedAt >= PLAIN_LINE_EVERY_MS || progress.done === progress.total) {
      this.#printedAt = now;
      this.#stream.write(`${status}\n`);
    }
  }

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }

  #status(progress: Progress, msForAll: number): string {
    const { done, total, counts, msLeft = Infinity } = progress;
    const ms = Math.min(
      msLeft,
      Number.isFinite(msForAll) && total < MOST_RUNS ? msForAll * (1 - shareDone(progress)) : Infinity,
    );
    const left = Number.isFinite(ms) && done < total ? [`${duration(ms)} left`] : [];
    const runs = total === MOST_RUNS ? `${done} runs` : `${done}/${total} runs`;
    const seen = Object.entries(counts).filter(([, count]) => count > 0);
    return [runs, ...left, ...seen.map(([outcome, count]) => `${outcome} ${count}`)].join(" | ");
  }

  #startBar(progress: Progress, status: string): SingleBar {
    // With `linewrap`, the bar is cut to the terminal's width, and leaves its modes alone should upset be killed.
    const bar = new SingleBar({ stream: this.#stream, format: "[{bar}] {status}", barsize: 16, linewrap: true });
    bar.start(1, shareDone(progress), { status });
    return bar;
  }
}
