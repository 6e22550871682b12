// The page of a campaign on a program or a server.
import { basename } from "node:path";
import { FaultPlaces } from "../../campaign/fault-places.js";
import { FIELDS, type Fields } from "../../campaign/run-filter.js";
import type { FacetedRun, Store } from "../../campaign/store.js";
import type { Summary } from "../../campaign/summary.js";
import type { Impact } from "../../schemas/inject.js";
import { damageFields, damageGrids } from "../damage.js";
import { byName } from "../grid.js";
import { ratedRuns } from "../headline.js";
import { type Content, markup } from "../markup.js";
import { breakdownTable, byHarm, headsOf, type Labels } from "./breakdowns.js";
import { note } from "./common/cells.js";
import { gridTable } from "./common/table.js";
import type { KindPage } from "./kind-page.js";
import { Listings } from "./listings.js";
import type { Section } from "./parts.js";
import { RankedRoutes } from "./ranking.js";
import type { Bin, RunIndex } from "./run-index.js";

const WORD_BITS = 64;
const IMPACTS: Record<Impact, string> = {
  reply: "a client got a wrong answer, and no error",
  stored: "data is wrong or missing after a restart, also where a crash cut the driver short",
  unrecoverable: "the server did not come up again",
  replica: "a process beside the server has wrong data, or failed",
};
/** These have a table of their own. */
const OWN_FACETS = ["corruption type", FIELDS.impact, "process"];

function bitRange(bit: number): string {
  const width = bit < WORD_BITS ? 4 : WORD_BITS;
  const low = bit - (bit % width);
  return `${low} to ${low + width - 1}`;
}

export class ProgramPage implements KindPage {
  readonly settings: KindPage["settings"];
  readonly #places = new FaultPlaces();
  readonly #listings: Listings;
  readonly #routes: RankedRoutes;
  readonly #isServer: boolean;

  constructor(
    store: Store,
    readonly summary: Summary,
  ) {
    const { header } = store;
    this.#listings = new Listings(store, summary);
    this.#routes = new RankedRoutes(store);
    this.#isServer = header.kind === "inject" && header.spec.server !== undefined;
    this.settings = {
      columns: [
        { head: "fault in", fields: [FIELDS.function] },
        ...(this.#isServer ? [{ head: "impact", fields: [FIELDS.impact] }] : []),
        { head: "what happened", fields: [FIELDS.failure] },
      ],
      links: [FIELDS.failure, FIELDS.function, FIELDS.line, FIELDS.impact, FIELDS.schedule],
      canDebug: true,
      canExplain: header.kind !== "inject" || header.spec.fault.faults === 1,
    };
  }

  fieldsOf(run: FacetedRun): Fields {
    if (run.kind !== "inject" && run.kind !== "rocksdb") return {};
    const { faults, damage } = run.record;
    const [fault, place] = [faults[0], this.#places.of(run)];
    const fields: Fields = { [FIELDS.schedule]: run.schedule };
    if (run.kind === "inject") fields[FIELDS.impact] = run.record.impact;
    if (fault && place) {
      fields[FIELDS.function] = place.function;
      fields[FIELDS.line] = place.line;
      fields[FIELDS.type] = fault.corruption_type;
      fields[FIELDS.register] = fault.register;
      fields[FIELDS.bit] = fault.bit === undefined ? undefined : bitRange(fault.bit);
    }
    const ofCode = fault && place && this.#listings.fieldsOf(fault, place);
    return Object.assign(fields, ofCode, damage && damageFields(damage), this.#routes.fieldsOf(run.index));
  }

  sections(index: RunIndex, failures: Section[]): Section[] {
    const countOf = (field: string, value: string): number => index.count(field, value);
    const damage = damageGrids(countOf, this.summary.basis).map(gridTable);
    const own = (title: string, ...parts: Content[]): Section[] =>
      parts.some(Boolean) ? [{ title, body: parts }] : [];
    return [
      ...own("Impact", this.#isServer && this.#impacts(index)),
      ...own("Where it fails", ...this.#byPlace(index)),
      ...own("Annotated code", this.#listings.drawn(index)),
      ...own(
        "Damage",
        damage.length > 0 && markup`<div class="columns">${damage.map((each) => markup`<div>${each}</div>`)}</div>`,
      ),
      ...own("Where a check pays", this.#routes.drawn(countOf)),
      ...failures,
      ...own("Spreads", ...this.#spreads(index)),
    ];
  }

  #by(field: string, bins: readonly Bin[], labelsOf?: (bin: Bin) => Labels, head = field): Content {
    const { rates, basis } = this.summary;
    const share = { head: "SDC of its faults", outcomes: ["SDC"], basis };
    const spec = { field, head, outcomes: Object.keys(rates), heads: headsOf(this.summary, "NO_EFFECT"), share };
    const drawn = breakdownTable(field, spec, bins, labelsOf);
    return drawn && markup`<h3>By ${head}</h3>${drawn}`;
  }

  #impacts(index: RunIndex): Content {
    const among = ratedRuns(this.summary);
    if (among.count === 0) return undefined;
    const outcomes = Object.keys(this.summary.rates);
    const share = { head: "of all faults", outcomes, among, basis: this.summary.basis };
    const spec = { field: FIELDS.impact, head: "impact", outcomes, heads: headsOf(this.summary, "NO_EFFECT"), share };
    const bins = Object.keys(IMPACTS).flatMap((impact) =>
      index.bins(FIELDS.impact).filter(({ value }) => value === impact),
    );
    const unseen = Object.keys(IMPACTS).filter((impact) => index.count(FIELDS.impact, impact) === 0);
    return [
      breakdownTable(FIELDS.impact, spec, bins, ({ value }) => [IMPACTS[value as Impact]]),
      note(`One run can have several impacts.${unseen.length > 0 ? ` No run had these: ${unseen.join(", ")}.` : ""}`),
    ];
  }

  #byPlace(index: RunIndex): Content[] {
    const ranked = (field: string): Bin[] => index.bins(field).sort(byHarm);
    const ofLine = ({ value, first: { site } }: Bin): Labels => {
      const text = this.#listings.textAt(site?.source ?? "");
      return [`${site?.function}${text ? `: ${text}` : ""}`, basename(value)];
    };
    return [
      index.bins("process").length > 1 && this.#by("process", ranked("process")),
      this.#by(FIELDS.function, ranked(FIELDS.function), ({ first }) => [basename(first.site?.module ?? "")]),
      this.#by(FIELDS.line, ranked(FIELDS.line), ofLine, "source line"),
    ];
  }

  /** Then whatever else the campaign has noted of its runs, such as a module or a flag. */
  #spreads(index: RunIndex): Content[] {
    const inOrder = (field: string): Bin[] => index.bins(field).sort((a, b) => byName(a.value, b.value));
    const facets = Object.keys(this.summary.spread).filter(
      (facet) => !OWN_FACETS.includes(facet) && index.bins(facet).length > 1,
    );
    return [
      this.#by(FIELDS.schedule, inOrder(FIELDS.schedule)),
      ...[FIELDS.type, FIELDS.register].map((field) => this.#by(field, index.bins(field).sort(byHarm))),
      this.#by(FIELDS.bit, inOrder(FIELDS.bit)),
      ...facets.map((facet) => this.#by(facet, index.bins(facet).sort(byHarm))),
    ];
  }
}
