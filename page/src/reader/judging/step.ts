/** One step in this document: its target, its log, and all that the judge is told of it. */

import { type Gesture, isOwn, type Workload } from "../../shared/protocol";
import { CONTROL, ownValue, roleOf, statesOf } from "../controls";
import { describe, nameOf, shownValue } from "../describe";
import { ancestry, closest, focusedElement, isWithin } from "../dom";
import { hooks } from "../hooks";
import { type Change, mirror, sightOf } from "../seeing/mirror";
import { childSights, type Opening, places, type Sight, textOf } from "../seeing/sight";
import { controlOf, openingOf, piecesShownBy, widgetOf } from "../widgets";
import { type Difference, differencesOf } from "./facts";
import { Layout } from "./layout";
import { type Entry, StepLog } from "./log";
import { type Report, report } from "./report";
import { type Sideline, Sidelines } from "./sidelines";

/** How many entries the judge is told of, and how many of them are also put into words. */
const MOST_WEIGHED = { content: 120, look: 60 };
const MOST_WORDED = { content: 30, look: 6 };
const LONGEST_NAME = 200;
const LONGEST_PAGE = 50_000;
const DEFAULT_ACTION =
  "a[href],area,label,summary,input,select,textarea,[popovertarget],[commandfor]";

export interface Facts {
  gesture: Gesture;
  key: string;
  target?: ReturnType<Step["targetFacts"]>;
  differences: Difference[];
  /** For each entry, the lines of an answer that tell of it. */
  reports: Report[][];
  leftOut: number;
}

declare function skfiyEvent(json: string): void;

/** Goes to Python at once, since the document may be gone by the next poll. */
export function tell(event: object): void {
  // Half of a surrogate pair is no text in JSON.
  const whole = (_: string, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value;
  skfiyEvent(JSON.stringify(event, whole));
}

export function pageText(): string {
  return textOf(mirror.sight).slice(0, LONGEST_PAGE);
}

/** An element's sight within an older sight of the page. */
function formerSight(root: Sight | null, element: Element): Sight | undefined {
  const [, ...chain] = ancestry(element).reverse();
  const inner = (outer: Sight | undefined, each: Element) =>
    outer && childSights(outer).find((child) => child.element === each);
  return chain.reduce(inner, root ?? undefined);
}

function isLook({ facet }: Entry): boolean {
  return facet === "look" || facet === "picture";
}

function isOfStep({ changes }: Entry): boolean {
  return changes.some(({ blame }) => isOwn(blame));
}

function toggleState(element: Element): string | undefined {
  if (!element.matches("input:is([type=checkbox],[type=radio]),[aria-checked]")) return undefined;
  return String(statesOf(element).filter((state) => state === "checked" || state === "mixed"));
}

let stepCount = 0;
/** The page as the first step in this document found it. */
let firstSight: Sight | null | undefined;

export class Step {
  readonly log = new StepLog();
  readonly sidelines: Sidelines;
  readonly target: () => Element | undefined;
  /** Between the pointer's going down and the click, when press styling is on. */
  isPressing = false;
  /** The last key, if it has a name. */
  key = "";
  private readonly serial = ++stepCount;
  private readonly layout: Layout;
  private readonly atStart;
  private readonly bodyTop = document.body?.getBoundingClientRect().top;
  private entries: Entry[] = [];
  private opening: Opening | undefined;
  private form: Element | undefined;

  constructor(
    readonly gesture: Gesture,
    target: Element | undefined,
  ) {
    const place = target && places.get(target);
    this.target = () => (target?.isConnected ? target : (place?.element ?? target));
    this.layout = new Layout(this.target, this.log);
    this.sidelines = new Sidelines(gesture, this.target);
    const control = target && controlOf(target);
    this.atStart = control && {
      control,
      name: nameOf(control).slice(0, LONGEST_NAME),
      text: textOf(sightOf(control)).slice(0, LONGEST_NAME),
      isClickable: Boolean(sightOf(control)?.clickable),
      toggle: toggleState(control),
      value: ownValue(control),
      hasActiveOption: Boolean(control.ariaActiveDescendantElement),
    };
    firstSight ??= mirror.sight;
  }

  isHandled(element: Element): boolean {
    return this.layout.isHandled(element);
  }

  /** What a thing that has appeared is to remember of this step, if the step brought it. */
  openingOf({ blame, after }: Change): Opening | undefined {
    if (after.place.byHover) return undefined;
    if (["earlier", "loop", "poll"].includes(blame.origin) && !blame.isShared) return undefined;
    const trigger = this.target() ?? focusedElement();
    if (!this.opening) {
      const widget = trigger && formerSight(this.log.baseline, widgetOf(trigger));
      const shown = piecesShownBy(widget).join(" ");
      this.opening = {
        step: this.serial,
        trigger: trigger ? places.get(trigger) : undefined,
        shown,
        value: this.gesture === "click" ? this.atStart?.value : undefined,
      };
    }
    return this.opening;
  }

  hear(event: Event): void {
    if (event.type === "submit") {
      this.form = event.target as Element;
      return;
    }
    this.sidelines.hear(event);
    const destination = Reflect.get(event, "destination");
    if (event.type === "navigate" && !destination.sameDocument) this.tellLeaving();
  }

  private tellLeaving(): void {
    const link = closest(this.target() ?? null, "a[href]");
    const address = link ? link.getAttribute("href") : this.form?.getAttribute("action");
    const isUnaddressed = Boolean(link ?? this.form) && /^[\s#?]*$/.test(address ?? "");
    const texts = isUnaddressed ? [pageText(), textOf(firstSight).slice(0, LONGEST_PAGE)] : [];
    if (window === top) tell({ type: "leaving", cause: hooks.call("blame").origin, texts });
  }

  targetFacts() {
    if (!this.atStart) return undefined;
    const {
      control: former,
      name,
      text,
      isClickable,
      toggle,
      value,
      hasActiveOption,
    } = this.atStart;
    const control = former.isConnected ? former : (places.get(former)?.element ?? former);
    return {
      role: roleOf(control),
      name,
      text,
      isControl: control.matches(CONTROL) || (isClickable && Boolean(name)),
      markup: ["class", "id", "value"].map((each) => control.getAttribute(each) ?? "").join(" "),
      hasDefaultAction: Boolean(closest(control, DEFAULT_ACTION) ?? Reflect.get(control, "form")),
      isEmptyLink: Boolean(closest(control, "a[href='#']")),
      hasActiveOption,
      isOption: this.layout.isOption,
      hasToggled: toggle === undefined ? undefined : toggle !== toggleState(control),
      hasNewValue: value === undefined ? undefined : value !== ownValue(control),
    };
  }

  entriesAt(indexes: number[]): Entry[] {
    return indexes.flatMap((index) => this.entries[index] ?? []);
  }

  /** A page that locks its scrolling for a modal trades its offset for a shifted body. */
  private isUnlocking({ facet, after }: Entry): boolean {
    const isPage = facet === "scroll" && after.element === document.documentElement;
    return isPage && document.body?.getBoundingClientRect().top === this.bodyTop;
  }

  /** The target's new value leads an answer, also if only its drawing can be seen. */
  private hiddenValues(): Sideline[] {
    const [control, facts] = [this.atStart?.control, this.targetFacts()];
    if (!control?.isConnected || sightOf(control) || !(facts?.hasNewValue || facts?.hasToggled))
      return [];
    const facet = facts.hasToggled ? "states" : "value";
    const was = facts.hasToggled ? this.atStart?.toggle : shownValue(control, this.atStart?.value);
    const report = { kind: "changed", element: describe(control), was: was || undefined };
    return [
      {
        report,
        difference: { facet, cause: "input", areas: ["target"], traits: ["hidden-input"] },
      },
    ];
  }

  /** A field may show the choice under the pointer, so that choosing it only keeps it there. */
  private previewsKept(closed: (Sight | undefined)[]): Sideline[] {
    const { holder } = this.layout;
    const opening = holder && closed.includes(holder) ? openingOf(holder.place) : undefined;
    const field = opening?.step === this.serial - 1 ? opening.trigger?.element : undefined;
    const [before, after] = [opening?.value, field && ownValue(field)];
    const isTold = this.entries.some(
      (each) => each.facet === "value" && each.after.element === field,
    );
    if (!field || before === undefined || !after || before === after || isTold) return [];
    const report = {
      kind: "changed",
      element: describe(field),
      was: shownValue(field, before) || undefined,
    };
    return [
      { report, difference: { facet: "value", cause: "input", areas: ["trigger"], after: "•" } },
    ];
  }

  facts(work: Workload): Facts {
    const { log, layout } = this;
    log.noteLoops(work);
    const all = log.entries().filter((entry) => !this.isUnlocking(entry));
    const sorted = [...all.filter(isOfStep), ...all.filter((entry) => !isOfStep(entry))];
    const [content, looks] = [sorted.filter((each) => !isLook(each)), sorted.filter(isLook)];
    this.entries = [
      ...content.slice(0, MOST_WEIGHED.content),
      ...looks.slice(0, MOST_WEIGHED.look),
    ];
    const closed = this.entries.map((entry) => layout.closedPopup(entry));
    const areas = layout.areasOf(
      this.entries,
      closed.filter((each) => each !== undefined),
    );
    const differences = this.entries.flatMap((entry, index) => {
      const [popup, target] = [closed[index], this.target()];
      const found = differencesOf(entry, index, {
        ...{ step: this.serial, log, work, areas: areas[index] ?? [] },
        popup: popup && layout.describe(popup),
      });
      const trigger = entry.before.place.opening?.trigger?.element;
      const isToggledOff = entry.facet === "disappeared" && target && trigger;
      if (isToggledOff && isWithin(target, trigger)) found[0]?.traits?.push("opened-by-target");
      if (layout.holdsTarget(entry.before.element)) found[0]?.traits?.push("holds-target");
      return found;
    });
    const isPlain = (_: Entry, index: number) => !closed[index] && !areas[index]?.includes("focus");
    const plainLooks = this.entries.filter((each, index) => isLook(each) && isPlain(each, index));
    const worded = new Set([
      ...content.slice(0, MOST_WORDED.content),
      ...[plainLooks, looks].flatMap((each) => each.slice(0, MOST_WORDED.look)),
    ]);
    const isOpenedByFocus = ({ changes }: Entry) =>
      this.gesture === "edit" && changes.some(({ blame }) => blame.origin === "focus");
    const reports = this.entries.map((entry) =>
      worded.has(entry) ? report(entry, isOpenedByFocus(entry)) : [],
    );
    for (const sideline of [
      ...this.hiddenValues(),
      ...this.previewsKept(closed),
      ...this.sidelines.all(),
    ]) {
      differences.push({ ...sideline.difference, entry: reports.length });
      reports.push([sideline.report]);
    }
    return {
      gesture: this.gesture,
      key: this.key,
      target: this.targetFacts(),
      differences,
      reports,
      leftOut: Math.max(content.length - MOST_WEIGHED.content, 0),
    };
  }
}
