import type { Job, Profiled, Runner, RunnerContext } from "../../campaign/experiment.js";
import { debugRun } from "./debug.js";
import type { Story } from "./record.js";
import { Rig } from "./rig.js";
import type { Baseline, KernelShapes, Variant } from "./spec.js";
import { survey } from "./survey/survey.js";
import { runTrial, settled } from "./trial.js";

export class KernelRunner implements Runner<KernelShapes> {
  readonly #context: RunnerContext;
  #rig: Rig | undefined;

  constructor(context: RunnerContext) {
    this.#context = context;
  }

  async profile(variant: Variant): Promise<Profiled<KernelShapes>> {
    const start = performance.now();
    const profile = await survey(this.#rigFor(variant), this.#context.timeoutMs);
    // The limits on a run are in the guest's instructions and time, so nothing derives from this.
    const wallMs = performance.now() - start;
    return { profile, timing: { cpuMs: wallMs, idleMs: 0, wallMs } };
  }

  async *run(baseline: Baseline, jobs: readonly Job<KernelShapes>[]): AsyncGenerator<Story> {
    const rig = this.#rigFor(baseline);
    const { norm } = baseline;
    for (const { plan } of jobs) {
      yield settled(rig, plan) ??
        (await rig.inSession(norm, (session) => runTrial(session, plan, norm, this.#context.timeoutMs)));
    }
  }

  debug(baseline: Baseline, { plan }: Job<KernelShapes>): Promise<void> {
    return this.#rigFor(baseline).inSession(baseline.norm, (session) =>
      debugRun(session, plan, baseline, this.#context.scratch),
    );
  }

  #rigFor(variant: Variant): Rig {
    this.#rig ??= new Rig(variant, this.#context.scratch);
    return this.#rig;
  }
}
