import type { Step, StoredRoute } from "../../../schemas/route.js";
import type { ProcessResult } from "../run/result.js";
import { fold, MOST_STEPS, placesOf, type Visit } from "./folding.js";
import type { Contexts } from "./following/contexts.js";
import type { Node } from "./following/graph.js";
import type { Locator } from "./locator.js";
import { stepOf } from "./steps.js";
import type { Trail } from "./trail.js";
import { avoiding, isBookkeeping, shortestOf } from "./ways.js";

/** Not a comparison, whose flags only its branch shows to be wrong, nor a branch that both runs took alike. */
function isShown({ kind, count, isInferred, unmatched, parents }: Node): boolean {
  if (kind === "branch") return count > 0 || (unmatched > 0 && parents.size > 0);
  return kind !== "flags" && (count > 0 || isInferred);
}

/** Where the program acts on the damage: at a branch that it never comes back from, or else last in its own code. */
function decisiveIn(visits: readonly Visit[]): number {
  const open = visits.findLastIndex(({ node }) => node.isOpen);
  if (open >= 0) return open;
  const own = visits.findLastIndex(({ inRuntime }) => inRuntime === 0);
  const last = own < 0 ? visits.length - 1 : own;
  const name = visits[last]?.levels[0].function;
  const elsewhere = visits
    .slice(0, last)
    .findLastIndex(({ levels, inRuntime }) => inRuntime === 0 && levels[0].function !== name);
  const branch = visits.findLastIndex(
    ({ node }, at) => node.kind === "branch" && at <= last && visits[at]?.inRuntime === 0,
  );
  return branch > elsewhere ? branch : last;
}

/** The steps, and the visits that count as passed. `last` is that of the trail's end, if that is a node. */
function stepsOf(
  visits: readonly Visit[],
  last: Visit | undefined,
  { decision, isLost }: Trail,
  result: ProcessResult,
): [Step[], Visit[]] {
  const at = decision === undefined || isLost ? -1 : decisiveIn(visits);
  // Where the run goes on to its usual end, only a branch shows that the program has noticed anything.
  const decisive = last && visits[at]?.node.kind !== "branch" ? undefined : visits[at];
  const ending = [
    ...(isLost ? [stepOf([visits.at(-1) as Visit], result, "lost")] : []),
    ...(decisive ? [stepOf([decisive], result, decision)] : last ? [stepOf([last], result)] : []),
  ];
  // What a loop brings to an open branch can first be seen after the branch is.
  const isBefore = (visit: Visit, index: number): boolean =>
    !decisive || index === 0 || (decisive.node.isOpen ? visit !== decisive : index < at);
  const before = visits.filter(isBefore);
  const steps = fold(before, ending.length).map((group) => stepOf(group, result));
  return [
    [...steps, ...ending],
    [...before, ...(last ? [last] : [])],
  ];
}

/** Names a trail's places, and folds them into steps. */
export async function routeOf(
  run: number,
  trail: Trail,
  result: ProcessResult,
  contexts: Contexts,
  locator: Locator,
): Promise<StoredRoute> {
  const visitOf = async (node: Node): Promise<Visit> => ({
    node,
    ...(await locator.locate(node.op.place, contexts.chainOf(node.context))),
    meeting: node.meeting && (await locator.levelOf(node.meeting.op.place)),
  });
  const all = await Promise.all(trail.nodes.map(visitOf));
  const visits = new Map(all.map((visit) => [visit.node, visit]));
  const visitsOf = (nodes: readonly Node[]): Visit[] => nodes.filter(isShown).flatMap((node) => visits.get(node) ?? []);
  const { outcome } = result.verdict;
  const inAllocator = new Set(all.flatMap((visit) => (isBookkeeping(visit.node, visit) ? visit.node : [])));
  const ways = trail.isLost || outcome === "NO_EFFECT" ? trail : avoiding(trail, inAllocator);

  const last = trail.end && (await visitOf(trail.end));
  const [steps, passed] = stepsOf(visitsOf(ways.nodes), last, trail, result);
  const [shortest] = steps.length > MOST_STEPS ? stepsOf(visitsOf(shortestOf(ways)), last, trail, result) : [];
  // A workload that finds its own silent corruptions is the judge of them, and no place for a check.
  const judge = outcome === "SDC" && trail.decision === "check" ? steps.at(-1)?.function : undefined;
  const places = placesOf(passed).filter((place) => place.function !== judge);
  return { route: { run, outcome, complete: !trail.isLost, steps, shortest }, places };
}
