import type { ProgramSpec, Site } from "../../../schemas/inject.js";
import type { Place } from "../../../schemas/program.js";
import type { Checkpoint } from "../checkpoints/checkpoint.js";
import { Rejoining } from "../checkpoints/rejoin.js";
import type { RejoinBudget } from "../checkpoints/rejoin-budget.js";
import { RejoiningInTurns } from "../checkpoints/rejoin-turns.js";
import type { Alarm } from "../dbt/counters.js";
import type { Defect } from "../dbt/defect.js";
import type { Arrival } from "../dbt/dispatcher.js";
import type { Task } from "../dbt/task.js";
import type { Shortcut } from "../models/model.js";
import { Injector, type LoadedFault, type PlannedFault } from "../run/injector.js";
import type { Run } from "../run/run.js";
import type { Testbed } from "../run/testbed.js";
import type { Thread } from "../tracer/thread.js";
import type { TimeLimits } from "../tracer/watchdog.js";
import { newSchedule } from "../turns/schedule.js";
import type { VirtualLimits } from "../turns/scheduler.js";
import { isDead } from "../x86/liveness.js";
import type { Conclusion, Trigger } from "./trigger.js";

export interface CountSettings {
  /** Up to the first fault; after it, while the run is still in the cache; and once it has left. */
  limits: { prefix: TimeLimits; cached: TimeLimits; native: TimeLimits };
  nativeMs: number;
  /** Those that this run may take. */
  shortcuts: readonly Shortcut[];
  budget: RejoinBudget;
  schedule: number;
  /** Set where threads take turns. Such a run stays in the cache to its end. */
  virtualLimits?: VirtualLimits;
  opensNoFifo?: boolean;
}

/** A hang from a checkpoint is in doubt if being a copy took this much of its time. */
const NOTABLE_OVERHEAD = 0.1;

interface SiteAlarm extends Alarm {
  site: Site;
}

function plannedAt({ block, offset, target, bit, draw }: Site): PlannedFault {
  return { place: { ...block, offset }, target, bit, draw };
}

/** Gets to each site in the code cache, where a counter traps at the thread's exact entry into the site's block. */
export class CountTrigger implements Trigger {
  readonly injector: Injector;
  readonly run: Run;
  readonly #testbed: Testbed;
  readonly #sites: readonly Site[];
  readonly #settings: CountSettings;
  /** Where it started, unless that was the program's start. */
  readonly #checkpoint: Checkpoint | undefined;
  readonly #rejoining: Rejoining | undefined;
  readonly #rejoiningInTurns: RejoiningInTurns | undefined;
  readonly #defect: Defect | undefined;
  #hasShortcutHung = false;
  #hasSitesBegun = false;
  /** The last fault, with its thread stopped just after it. */
  #last: { arrival: Arrival; fault: LoadedFault | undefined } | undefined;

  constructor(testbed: Testbed, spec: ProgramSpec, sites: readonly Site[], settings: CountSettings) {
    const { shortcuts, budget, limits, schedule, virtualLimits, nativeMs } = settings;
    const checkpoints = testbed.checkpoints.get(schedule);
    this.#testbed = testbed;
    this.#sites = sites;
    this.#settings = settings;
    this.injector = new Injector(spec.fault, spec.flip);
    this.#defect = this.injector.defectAt(plannedAt(sites[0] as Site));

    const isBefore = (checkpoint: Checkpoint): boolean => sites.every((site) => this.#hitsAfter(checkpoint, site) > 0);
    this.#checkpoint = shortcuts.includes("checkpoint") ? checkpoints?.list.findLast(isBefore) : undefined;
    if (checkpoints && this.#checkpoint && shortcuts.includes("rejoin") && spec.flip && sites.length === 1) {
      if (virtualLimits) this.#rejoiningInTurns = new RejoiningInTurns(checkpoints, this.#checkpoint, budget, nativeMs);
      else this.#rejoining = new Rejoining(checkpoints, this.#checkpoint, budget);
    }

    this.run = testbed.start(this.#checkpoint ?? spec, limits.prefix, {
      faultFreeBytes: testbed.diskBytes,
      schedule: virtualLimits && newSchedule(schedule),
      opensNoFifo: settings.opensNoFifo,
      onSitesBegin: (task) => this.#prepare(task),
      onTaskEnd: ({ area }) => this.#defect?.dismiss(area),
      onSystemCall: (_task, name) => this.#rejoiningInTurns?.onSystemCall(name),
      onTurnEnd: () => this.#rejoiningInTurns?.onTurnEnd(),
    });
    if (this.run.turns && virtualLimits) this.run.turns.scheduler.limits = virtualLimits;
  }

  reachSites(): Thread | undefined {
    const { tracee } = this.run;
    const { limits } = this.#settings;
    let waiting = this.#sites.length;
    for (let arrival = this.run.next(); arrival; arrival = this.run.next()) {
      const { thread } = arrival.task;
      const sites = this.run.hasSites ? this.#sitesAt(arrival) : [];
      waiting -= sites.length;
      if (sites.length > 0) {
        tracee.watchdog.restart(waiting > 0 || this.#defect || this.run.turns ? limits.cached : limits.native);
        const fault = this.#injectAll(arrival, sites);
        if (tracee.ending) return undefined;
        if (!tracee.threads.includes(thread)) continue;
        if (waiting === 0) {
          this.#last = { arrival, fault };
          return thread;
        }
        this.run.dispatcher.takeBack(arrival.task, arrival.block);
      }
      tracee.resume(thread);
    }
    return undefined;
  }

  conclude(): Conclusion {
    const checkpoints = this.#testbed.checkpoints.get(this.#settings.schedule);
    const shortcut = this.#last && this.#goOn(this.#last.arrival, this.#last.fault);
    const ended = shortcut ? undefined : this.#testbed.finish(this.run);
    if (this.#checkpoint && ended?.end.kind === "timeout" && ended.end.limit !== "disk" && !this.run.turns) {
      const { cpuMs, wallMs = cpuMs ?? Infinity } = this.#settings.limits.native;
      this.#hasShortcutHung ||= ended.overheadMs > NOTABLE_OVERHEAD * wallMs;
    }
    const isVoid = this.run.isVoid || this.#hasShortcutHung;

    const whyAfresh = checkpoints?.list.length === 0 && checkpoints.obstacle ? `, as ${checkpoints.obstacle}` : "";
    const start = this.#checkpoint ? "from a checkpoint" : `afresh${whyAfresh}`;
    if (this.#checkpoint) checkpoints?.score(this.#checkpoint, isVoid);
    return { ended, miss: "site_not_reached", isVoid, shortcuts: shortcut ? [start, shortcut] : [start] };
  }

  /** Resumes the run after its last fault, unless a shortcut shows how it ends. It then names that. */
  #goOn(arrival: Arrival, fault: LoadedFault | undefined): "dead register" | "rejoined" | undefined {
    const { dispatcher, tracee } = this.run;
    const { shortcuts, nativeMs, limits } = this.#settings;
    const { cache } = this.#testbed;
    const { task, block } = arrival;
    const { thread } = task;
    const change = this.#sites.length === 1 ? this.injector.faults[0]?.change : undefined;
    const operand = change && fault?.target.operand;

    if (this.#defect || cache.options.observer) {
      if (operand) this.#defect?.repeat(task.area, operand, fault.bits);
      // From the site on, an observer has its own translation of the block.
      dispatcher.takeBack(task, (cache.options.observer && task.translate(block.address)) || block);
      tracee.resume(thread);
      return undefined;
    }

    const mayForesee = change !== undefined && !thread.holdsSignal;
    if (mayForesee && operand && shortcuts.includes("dead register")) {
      if (isDead(thread.memory, thread.registers().pc, operand, fault.bits)) return "dead register";
    }
    if (this.run.turns) {
      for (const site of this.#sites) cache.setCounted(cache.table.numberOf(site.block), false);
      if (mayForesee && !change.entersKernel) this.#rejoiningInTurns?.watch(this.run);
      dispatcher.takeBack(task, block);
      tracee.resume(thread);
      this.run.finish();
      return this.#rejoiningInTurns?.hasRejoined ? "rejoined" : undefined;
    }
    if (mayForesee && !change.entersKernel && this.#rejoining?.isPossible) {
      task.moveIn(block);
      if (this.#rejoining.attempt(this.run, task, nativeMs)) return "rejoined";
      // The cache is slower than the code that the limits are for.
      this.#hasShortcutHung = tracee.ending?.kind === "timeout";
      tracee.watchdog.restart(limits.native);
    } else {
      dispatcher.leave();
      tracee.resume(thread);
    }
    return undefined;
  }

  #counterOf(site: Site): number {
    const { table } = this.#testbed.cache;
    return table.countersOf(table.numberOf(site.block)).within;
  }

  #hitsAfter(checkpoint: Checkpoint | undefined, site: Site): number {
    return site.hit - (checkpoint?.position.counts.get(site.task)?.[this.#counterOf(site)] ?? 0);
  }

  #prepare(task: Task): void {
    const { cache } = this.#testbed;
    if (this.#defect && !this.#hasSitesBegun) cache.plant(this.#defect);
    this.#hasSitesBegun = true;
    if (this.#defect?.isUnit) {
      this.#defect.admit(task.area);
      return;
    }
    for (const site of this.#sites.filter((each) => each.task === task.name)) {
      if (this.#defect) {
        // It is there from the run's start, and the site is one of the executions that it gets wrong.
        this.#defect.trapAt(task.area, 1 + ((site.hit - 1) % this.injector.settings.every));
        continue;
      }
      const alarm: SiteAlarm = { count: this.#hitsAfter(this.#checkpoint, site), site };
      task.counters.addAlarm(this.#counterOf(site), alarm);
      cache.setCounted(cache.table.numberOf(site.block), true);
    }
    if (task.name === "0") this.#rejoining?.prepare(cache, task);
  }

  #sitesAt(arrival: Arrival): readonly Site[] {
    if (this.#defect?.isUnit) return this.#sites.map((site) => ({ ...site, ...this.#firstVictim(arrival) }));
    if (arrival.kind !== "due") return this.#sites;
    return arrival.task.counters.takeDue(arrival.counter).flatMap((alarm) => (alarm as Partial<SiteAlarm>).site ?? []);
  }

  /** A faulty unit makes its first fault wherever it first meets such operands. */
  #firstVictim({ block, address }: Arrival): Pick<Site, "block" | "offset"> {
    const start = this.#testbed.cache.table.places[block.number] as Place;
    const distance = block.instructions.findLast(({ offset }) => block.address + offset < address)?.offset ?? 0;
    return { block: start, offset: start.offset + distance };
  }

  /** Makes the faults in the block at which a thread has arrived, as it comes to them. It gives the last. */
  #injectAll({ task, block, address }: Arrival, sites: readonly Site[]): LoadedFault | undefined {
    const { tracee } = this.run;
    const { thread, program } = task;
    const start = program.code.placeOf(block.address).offset;
    const order = (fault: LoadedFault): number => fault.address + (fault.target.when === "after" ? 0.5 : 0);
    const faults = sites.flatMap((site) => {
      const distance = site.offset - start;
      return this.injector.load(plannedAt(site), block.source.subarray(distance), block.address + distance) ?? [];
    });

    task.moveOut(thread.registers(), address, "native");
    let last: LoadedFault | undefined;
    for (const fault of faults.sort((a, b) => order(a) - order(b))) {
      // An earlier fault may have led the thread off.
      if (thread.registers().pc < block.address || !this.injector.approach(tracee, thread, fault)) break;
      const context = () => ({
        task: task.name,
        process: this.run.titleOf(thread),
        callers: program.code.callChain(thread).slice(1),
      });
      this.injector.inject(tracee, thread, fault, context);
      last = fault;
      if (tracee.ending || !tracee.threads.includes(thread)) break;
    }
    return last;
  }
}
