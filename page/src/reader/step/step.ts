/** One step in this document: its target, its log of changes, and the facts sent to the judge. */

import { type Gesture, isOwn, type Workload } from "../../shared/protocol";
import { CONTROL, ownValue, roleOf, statesOf } from "../controls";
import { describe, displayValue, nameOf } from "../describe";
import { ancestry, closest, focusedElement, isWithin } from "../dom";
import { hooks } from "../hooks-client";
import {
  childSnapshots,
  identities,
  type NodeSnapshot,
  type Opener,
  textOf,
} from "../snapshot/node";
import { type Change, snapshotOf, tracker } from "../snapshot/tracker";
import { controlOf, openerOf, textsShownBy, widgetOf } from "../widgets";
import { BrowserState, type ReportedDifference } from "./browser-state";
import { type Difference, differencesOf, StepLayout } from "./facts";
import { type LogEntry, StepLog } from "./log";
import { type ChangeReport, reportEntry } from "./report";

/** How many entries are sent to the judge. */
const MAX_JUDGED_ENTRIES = { content: 120, visual: 60 };
/** How many entries also get lines in the answer. */
const MAX_REPORTED_ENTRIES = { content: 30, visual: 6 };
const MAX_NAME_LENGTH = 200;
const MAX_PAGE_TEXT_LENGTH = 50_000;
const HAS_DEFAULT_ACTION =
  "a[href],area,label,summary,input,select,textarea,[popovertarget],[commandfor]";

/** The facts that the judge gets about a step in this document. */
export interface StepFacts {
  gesture: Gesture;
  key: string;
  target?: ReturnType<Step["targetFacts"]>;
  differences: Difference[];
  /** For each entry, the lines that describe it in an answer. */
  reports: ChangeReport[][];
  leftOut: number;
}

declare function skfiyEvent(json: string): void;

/** Sends an event to Python at once, because the document may be gone by the next poll. */
export function sendEvent(event: object): void {
  // A lone surrogate is not valid in the JSON that Python decodes.
  const wellFormed = (_: string, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value;
  skfiyEvent(JSON.stringify(event, wellFormed));
}

export function pageText(): string {
  return textOf(tracker.snapshot).slice(0, MAX_PAGE_TEXT_LENGTH);
}

/** Finds an element's node in an older snapshot of the page. */
function findInSnapshot(root: NodeSnapshot | null, element: Element): NodeSnapshot | undefined {
  const [, ...chain] = ancestry(element).reverse();
  const inner = (outer: NodeSnapshot | undefined, each: Element) =>
    outer && childSnapshots(outer).find((child) => child.element === each);
  return chain.reduce(inner, root ?? undefined);
}

function isVisualOnly({ facet }: LogEntry): boolean {
  return facet === "look" || facet === "picture";
}

function isCausedByStep({ changes }: LogEntry): boolean {
  return changes.some(({ attribution }) => isOwn(attribution));
}

function toggleState(element: Element): string | undefined {
  if (!element.matches("input:is([type=checkbox],[type=radio]),[aria-checked]")) return undefined;
  return String(statesOf(element).filter((state) => state === "checked" || state === "mixed"));
}

let stepCount = 0;
/** The page as the first step in this document found it. */
let firstSnapshot: NodeSnapshot | null | undefined;

export class Step {
  readonly log = new StepLog();
  readonly browserState: BrowserState;
  readonly target: () => Element | undefined;
  /** True between pointer down and the click, while press styling is on. */
  isPressing = false;
  /** The last key pressed, if it is a named key such as "Enter". */
  key = "";
  private readonly serial = ++stepCount;
  private readonly layout: StepLayout;
  private readonly initialTarget;
  private readonly bodyTop = document.body?.getBoundingClientRect().top;
  private entries: LogEntry[] = [];
  private opener: Opener | undefined;
  private form: Element | undefined;

  constructor(
    readonly gesture: Gesture,
    target: Element | undefined,
  ) {
    const identity = target && identities.get(target);
    this.target = () => (target?.isConnected ? target : (identity?.element ?? target));
    this.layout = new StepLayout(this.target, this.log);
    this.browserState = new BrowserState(gesture, this.target);
    const control = target && controlOf(target);
    this.initialTarget = control && {
      control,
      name: nameOf(control).slice(0, MAX_NAME_LENGTH),
      text: textOf(snapshotOf(control)).slice(0, MAX_NAME_LENGTH),
      isClickable: Boolean(snapshotOf(control)?.hasPointerCursor),
      toggle: toggleState(control),
      value: ownValue(control),
      hasActiveOption: Boolean(control.ariaActiveDescendantElement),
    };
    firstSnapshot ??= tracker.snapshot;
  }

  isInteractedWith(element: Element): boolean {
    return this.layout.isInteractedWith(element);
  }

  /** Returns the opener to record on a node that has appeared, if this step made it appear. */
  openerFor({ attribution, after }: Change): Opener | undefined {
    if (after.identity.isFromHover) return undefined;
    if (["earlier", "loop", "poll"].includes(attribution.origin) && !attribution.isShared)
      return undefined;
    const trigger = this.target() ?? focusedElement();
    if (!this.opener) {
      const widget = trigger && findInSnapshot(this.log.baseline, widgetOf(trigger));
      const triggerText = textsShownBy(widget).join(" ");
      this.opener = {
        step: this.serial,
        trigger: trigger ? identities.get(trigger) : undefined,
        triggerText,
        triggerValue: this.gesture === "click" ? this.initialTarget?.value : undefined,
      };
    }
    return this.opener;
  }

  handleEvent(event: Event): void {
    if (event.type === "submit") {
      this.form = event.target as Element;
      return;
    }
    this.browserState.handleEvent(event);
    const destination = Reflect.get(event, "destination");
    if (event.type === "navigate" && !destination.sameDocument) this.reportNavigation();
  }

  private reportNavigation(): void {
    const link = closest(this.target() ?? null, "a[href]");
    const address = link ? link.getAttribute("href") : this.form?.getAttribute("action");
    const hasNoDestination = Boolean(link ?? this.form) && /^[\s#?]*$/.test(address ?? "");
    const texts = hasNoDestination
      ? [pageText(), textOf(firstSnapshot).slice(0, MAX_PAGE_TEXT_LENGTH)]
      : [];
    if (window === top)
      sendEvent({ type: "leaving", cause: hooks.call("attribution").origin, texts });
  }

  targetFacts() {
    if (!this.initialTarget) return undefined;
    const {
      control: former,
      name,
      text,
      isClickable,
      toggle,
      value,
      hasActiveOption,
    } = this.initialTarget;
    const control = former.isConnected ? former : (identities.get(former)?.element ?? former);
    return {
      role: roleOf(control),
      name,
      text,
      isControl: control.matches(CONTROL) || (isClickable && Boolean(name)),
      markup: ["class", "id", "value"].map((each) => control.getAttribute(each) ?? "").join(" "),
      hasDefaultAction: Boolean(
        closest(control, HAS_DEFAULT_ACTION) ?? Reflect.get(control, "form"),
      ),
      isEmptyLink: Boolean(closest(control, "a[href='#']")),
      hasActiveOption,
      isOption: this.layout.isOption,
      hasToggled: toggle === undefined ? undefined : toggle !== toggleState(control),
      hasNewValue: value === undefined ? undefined : value !== ownValue(control),
    };
  }

  entriesAt(indexes: number[]): LogEntry[] {
    return indexes.flatMap((index) => this.entries[index] ?? []);
  }

  /** Whether the page's offset changed with no visible scroll, as a modal's scroll lock does. */
  private isScrollUnlock({ facet, after }: LogEntry): boolean {
    const isPage = facet === "scroll" && after.element === document.documentElement;
    return isPage && document.body?.getBoundingClientRect().top === this.bodyTop;
  }

  /** Reports the new value of a target that is hidden behind a custom drawing. */
  private hiddenValueChanges(): ReportedDifference[] {
    const control = this.initialTarget?.control;
    const facts = this.targetFacts();
    if (!control?.isConnected || snapshotOf(control) || !(facts?.hasNewValue || facts?.hasToggled))
      return [];
    const facet = facts.hasToggled ? "states" : "value";
    const was = facts.hasToggled
      ? this.initialTarget?.toggle
      : displayValue(control, this.initialTarget?.value);
    const report = { kind: "changed", element: describe(control), was: was || undefined };
    return [
      {
        report,
        difference: { facet, cause: "input", areas: ["target"], traits: ["hidden-input"] },
      },
    ];
  }

  /**
   * Reports a choice that the field already previewed on hover, so that the click changed nothing.
   */
  private confirmedPreviews(closed: (NodeSnapshot | undefined)[]): ReportedDifference[] {
    const { targetPopup } = this.layout;
    const opener =
      targetPopup && closed.includes(targetPopup) ? openerOf(targetPopup.identity) : undefined;
    const field = opener?.step === this.serial - 1 ? opener.trigger?.element : undefined;
    const before = opener?.triggerValue;
    const after = field && ownValue(field);
    const isReported = this.entries.some(
      (each) => each.facet === "value" && each.after.element === field,
    );
    if (!field || before === undefined || !after || before === after || isReported) return [];
    const report = {
      kind: "changed",
      element: describe(field),
      was: displayValue(field, before) || undefined,
    };
    return [
      { report, difference: { facet: "value", cause: "input", areas: ["trigger"], after: "•" } },
    ];
  }

  facts(work: Workload): StepFacts {
    const { log, layout } = this;
    log.recordStoppedLoops(work);
    const all = log.entries().filter((entry) => !this.isScrollUnlock(entry));
    const sorted = [
      ...all.filter(isCausedByStep),
      ...all.filter((entry) => !isCausedByStep(entry)),
    ];
    const content = sorted.filter((each) => !isVisualOnly(each));
    const visual = sorted.filter(isVisualOnly);
    this.entries = [
      ...content.slice(0, MAX_JUDGED_ENTRIES.content),
      ...visual.slice(0, MAX_JUDGED_ENTRIES.visual),
    ];
    const closed = this.entries.map((entry) => layout.closedPopup(entry));
    const areas = layout.areasOf(
      this.entries,
      closed.filter((each) => each !== undefined),
    );
    const differences = this.entries.flatMap((entry, index) => {
      const popup = closed[index];
      const target = this.target();
      const found = differencesOf(entry, index, {
        step: this.serial,
        log,
        work,
        areas: areas[index] ?? [],
        popup: popup && layout.describePopup(popup),
      });
      const trigger = entry.before.identity.opener?.trigger?.element;
      const isToggledOff = entry.facet === "disappeared" && target && trigger;
      if (isToggledOff && isWithin(target, trigger)) found[0]?.traits?.push("opened-by-target");
      if (layout.holdsTarget(entry.before.element)) found[0]?.traits?.push("holds-target");
      return found;
    });
    const isPlain = (_: LogEntry, index: number) =>
      !closed[index] && !areas[index]?.includes("focus");
    const plainVisual = this.entries.filter(
      (each, index) => isVisualOnly(each) && isPlain(each, index),
    );
    const reported = new Set([
      ...content.slice(0, MAX_REPORTED_ENTRIES.content),
      ...[plainVisual, visual].flatMap((each) => each.slice(0, MAX_REPORTED_ENTRIES.visual)),
    ]);
    const isOpenedByFocus = ({ changes }: LogEntry) =>
      this.gesture === "edit" && changes.some(({ attribution }) => attribution.origin === "focus");
    const reports = this.entries.map((entry) =>
      reported.has(entry) ? reportEntry(entry, isOpenedByFocus(entry)) : [],
    );
    for (const extra of [
      ...this.hiddenValueChanges(),
      ...this.confirmedPreviews(closed),
      ...this.browserState.changes(),
    ]) {
      differences.push({ ...extra.difference, entry: reports.length });
      reports.push([extra.report]);
    }
    return {
      gesture: this.gesture,
      key: this.key,
      target: this.targetFacts(),
      differences,
      reports,
      leftOut: Math.max(content.length - MAX_JUDGED_ENTRIES.content, 0),
    };
  }
}
