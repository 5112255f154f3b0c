/**
 * Collects the facts about each change that the judge needs: its traits, its history, and where it
 * lies relative to the step's target and pop-ups. `skfiy.judge.facts` documents the fields.
 */

import type { Attribution, Workload } from "../../shared/protocol";
import {
  BUTTON,
  CONTROL,
  DIALOG,
  FIELD,
  isPassword,
  OPTION,
  SELECT_WIDGET,
  visualOf,
} from "../controls";
import { nameOf } from "../describe";
import {
  ancestry,
  closest,
  collapseWhitespace,
  elementAt,
  focusedElement,
  isWithin,
  selectAll,
} from "../dom";
import { isHiddenInput } from "../snapshot/capture";
import {
  childSnapshots,
  generatedText,
  hasContent,
  identities,
  isAddOrRemove,
  type NodeSnapshot,
  ownText,
  STYLE_NAMES,
  someNode,
  textOf,
} from "../snapshot/node";
import {
  hasNetAttributeChange,
  isMostOfPage,
  snapshotOf,
  spinners,
  tracker,
} from "../snapshot/tracker";
import {
  buttonsIn,
  isPopup,
  LIST,
  openerOf,
  stripAround,
  textsShownBy,
  widgetOf,
} from "../widgets";
import type { LogEntry, LoggedChange, StepLog } from "./log";
import { changedIdentity, numericDelta } from "./patterns";

const MAX_FACT_LENGTH = 200;
/** A notice or a busy indicator has at most this many elements. */
const MAX_NOTICE_NODES = 30;
/** How long a framework may delay an update to render it together with a later one. */
const BATCHING_MS = 200;
const LIVE_REGION =
  "[role~=alert],[role~=status],[role~=log],[aria-live]:not([aria-live=off]),output";
const PROGRESS = "progress:not([value]),[role~=progressbar]:not([aria-valuenow]),[aria-busy=true]";
const LIST_ITEM = "li,tr,[role~=listitem],[role~=row],[role~=option]";
const MAX_POPUP_BUTTONS = 12;
const CHOICE = `${OPTION},${LIST},td,[role~=gridcell]`;

/** One change with one cause, as it is sent to the judge. */
export interface Difference extends Omit<Attribution, "origin" | "loop"> {
  entry: number;
  facet: string;
  cause: Attribution["origin"];
  before?: string;
  after?: string;
  labels?: string[];
  properties?: string[];
  areas?: Area[];
  traits?: string[];
  popup?: ClosedPopup;
  isTransient?: boolean;
  isInferred?: boolean;
  isRestyled?: boolean;
  followsHover?: boolean;
  followsExpiry?: boolean;
  hasLoopEnded?: boolean;
  lag?: number;
  history?: ChangeHistory;
}

/** How the changed node has behaved by itself, before and during the step. */
interface ChangeHistory {
  isUsual?: boolean;
  changedAlone?: number;
  gap?: number;
  stillFor?: number;
  isOtherPending?: boolean;
  isReversal?: boolean;
  repeats?: number;
  repeatGap?: number;
  quietFor?: number;
}

/** Returns one difference for each cause that contributed to the entry. */
export function differencesOf(entry: LogEntry, index: number, context: EntryContext): Difference[] {
  if (entry.stopped) {
    const history = {
      gap: entry.stopped.pattern.longestGap,
      quietFor: tracker.capturedAt - entry.stopped.since,
    };
    return [{ entry: index, facet: "stopped", cause: "input", history }];
  }
  const [before, after] = textsOf(entry).map((text) => text.slice(0, MAX_FACT_LENGTH));
  const shared = {
    entry: index,
    facet: entry.facet,
    before,
    after,
    isTransient: Boolean(entry.transient),
    areas: context.areas,
    popup: context.popup,
    traits: traitsOf(entry, context.step),
    labels:
      entry.facet === "appeared" && entry.after.size <= MAX_NOTICE_NODES
        ? labelsIn(entry.after)
        : [],
    isRestyled: [entry, ...entry.ancestors.slice(0, 5)].some(
      (pair) => pair.before.classAndStyle !== pair.after.classAndStyle,
    ),
  };
  const byCause = Map.groupBy(
    entry.changes,
    ({ attribution, isInferred }) => `${Object.values(attribution)} ${isInferred}`,
  );
  return [...byCause.values()].map((changes) => {
    const first = changes[0] as LoggedChange;
    const { origin, loop, ...attribution } = first.attribution;
    const styleIndexes = new Set(changes.flatMap((change) => change.styleIndexes));
    return {
      ...shared,
      ...attribution,
      cause: origin,
      properties: [...styleIndexes].map((each) => STYLE_NAMES[each] as string),
      isInferred: first.isInferred,
      followsHover: first.activity.followsHover,
      followsExpiry: first.activity.followsExpiry,
      hasLoopEnded: loop !== undefined && !context.work.liveLoops.includes(loop),
      lag: first.at - first.activity.ownRanAt,
      history: historyOf(first, context.log),
    };
  });
}

function textsOf({ facet, before, after }: LogEntry): [string, string] {
  if (facet === "appeared") return ["", textOf(after)];
  if (facet === "disappeared") return [textOf(before), ""];
  const read = (snapshot: NodeSnapshot) => {
    if (facet === "value") return isPassword(snapshot.element) ? "•" : (snapshot.value ?? "");
    if (facet === "look") return generatedText(snapshot);
    if (facet === "scroll") return snapshot.scroll;
    if (facet === "states") return snapshot.states;
    return facet === "text" ? ownText(snapshot) : "";
  };
  return [read(before), read(after)];
}

/** Returns the alt texts and ARIA labels in a subtree, except those of controls. */
function labelsIn(snapshot: NodeSnapshot): string[] {
  const { element } = snapshot;
  const label = element.matches(CONTROL)
    ? null
    : (element.getAttribute("alt") ?? element.ariaLabel);
  return [
    ...(label ? [label.slice(0, MAX_FACT_LENGTH)] : []),
    ...childSnapshots(snapshot).flatMap(labelsIn),
  ];
}

function isTooltip({ element, identity }: NodeSnapshot): boolean {
  return Boolean(identity.isFromHover) || element.role === "tooltip";
}

function traitsOf(entry: LogEntry, step: number): string[] {
  const { facet, after, ancestors } = entry;
  const chain = [after, ...ancestors.map((pair) => pair.after)];
  const isSmall = after.size <= MAX_NOTICE_NODES;
  const has = (test: (snapshot: NodeSnapshot) => boolean) =>
    isAddOrRemove(entry) ? someNode(after, test) : test(after);
  const isSpinner = ({ element }: NodeSnapshot) =>
    spinners.has(element) || element.matches(PROGRESS);
  const isLive = ({ element }: NodeSnapshot) => element.matches(LIVE_REGION);
  const isOverlay = ({ element, isFloating }: NodeSnapshot) =>
    isFloating || !element.isConnected || getComputedStyle(element).position === "absolute";
  const siblings = ancestors[0] ? childSnapshots(ancestors[0].after) : [];
  const isSimilar = (other: NodeSnapshot) =>
    other.identity !== after.identity &&
    other.classAndStyle === after.classAndStyle &&
    after.classAndStyle !== ";";
  const attributeChanges =
    facet === "look" ? chain.map(({ element }) => hasNetAttributeChange(element)) : [];
  const traits = {
    content: someNode(after, hasContent),
    control: has(({ element }) => element.matches(CONTROL)),
    "in-control": chain.some(({ element }) => element.matches(CONTROL)),
    disabled: chain.some(({ states }) => states.includes("disabled")),
    overlay: isAddOrRemove(entry) && isOverlay(after),
    floating: chain.some(({ isFloating }) => isFloating) || has(({ isFloating }) => isFloating),
    spinner: (isSmall || facet === "look") && (has(isSpinner) || chain.slice(0, 3).some(isSpinner)),
    "live-region": isSmall && (chain.some(isLive) || has(isLive)),
    tooltip: chain.some(isTooltip) || (isSmall && has(isTooltip)),
    item: isAddOrRemove(entry) && (after.element.matches(LIST_ITEM) || siblings.some(isSimilar)),
    "hidden-input": (facet === "states" || facet === "value") && isHiddenInput(after),
    undone: attributeChanges.includes(false) && !attributeChanges.includes(true),
    "just-opened": facet === "disappeared" && after.identity.opener?.step === step - 1,
  };
  return Object.entries(traits).flatMap(([name, applies]) => (applies ? [name] : []));
}

function historyOf(change: LoggedChange, log: StepLog): ChangeHistory {
  const { pattern, activity } = change;
  const { firstSeenAt, changedAt = 0 } = changedIdentity(change);
  // A loop's first value makes its element appear, and later values change its text.
  const asText = change.facet === "appeared" && log.recurring.find({ ...change, facet: "text" });
  const later = asText ? { ...asText, count: asText.count + 1 } : log.recurring.find(change);
  const directions = pattern?.directions ?? later?.directions;
  const direction = Math.sign(numericDelta(change) ?? 0);
  return {
    isUsual: change.isUsual,
    changedAlone: pattern?.isUnprompted ? pattern.count : 0,
    gap: pattern?.longestGap,
    stillFor:
      log.startedAt -
      Math.max(Math.min(firstSeenAt, log.startedAt), changedAt, pattern?.lastSeenAt ?? 0),
    isOtherPending:
      !change.isWrittenAlone &&
      activity.otherRanAt > (pattern?.lastSeenAt ?? log.startedAt - BATCHING_MS),
    isReversal: Boolean(direction && directions?.size === 1 && !directions.has(direction)),
    repeats: later?.count,
    repeatGap: later && (later.longestGap || Math.max(later.lastSeenAt - change.at, 0)),
    quietFor: tracker.capturedAt - Math.max(change.at, later?.lastSeenAt ?? 0),
  };
}

/** What is known about a log entry beyond its own changes. */
export interface EntryContext {
  step: number;
  log: StepLog;
  work: Workload;
  areas: Area[];
  popup?: ClosedPopup;
}

/** Where a change lies relative to the step's target. */
export type Area =
  | "target"
  | "tab-list"
  /** The widget that opened a pop-up which has now closed or which contains the target. */
  | "trigger"
  /** A trigger that displays again what it displayed before its pop-up opened. */
  | "restored-trigger"
  /** The horizontal strip of the page around a trigger. */
  | "beside-trigger"
  /** The widget that had the focus before the step, and has lost it. */
  | "left-field"
  /** The widgets whose styling may show that the focus arrived or left. */
  | "focus"
  /** The elements that have come under the pointer, or left it, while it stood still. */
  | "pointer";

export interface ClosedPopup {
  /** A list is a menu, a list of options, a calendar or a tooltip. */
  kind: "list" | "dialog";
  holdsTarget: boolean;
  isOfTarget: boolean;
  wasOpened: boolean;
  /** The names of the pop-up's other buttons, if it contains the target. */
  buttons: string[];
  hasFields: boolean;
}

let pointer: [number, number] | undefined;

export function recordPointer({ clientX, clientY }: MouseEvent): void {
  pointer = [clientX, clientY];
}

/** Returns the elements under the pointer. Querying `:hover` would search the whole page. */
function hoveredElements(): Set<Element> {
  return new Set(ancestry(pointer ? elementAt(...pointer) : null));
}

/** Returns the pop-up in a removed subtree, if the subtree displayed nothing else. */
function popupInside(snapshot: NodeSnapshot): NodeSnapshot | undefined {
  if (isPopup(snapshot)) return snapshot;
  if (ownText(snapshot) || snapshot.element.matches(CONTROL)) return undefined;
  const inner = childSnapshots(snapshot).filter(textOf).map(popupInside);
  return inner.every(Boolean) ? inner[0] : undefined;
}

function hasClosed(popup: NodeSnapshot): boolean {
  const now = snapshotOf(popup.identity.element);
  return Boolean(textOf(popup)) && !(now && someNode(now, hasContent));
}

/** Remembers the focus, the hover and the pop-ups at a step's start, to locate its changes. */
export class StepLayout {
  private readonly initialFocus = focusedElement();
  private readonly targetAncestors: Set<Element>;
  private readonly initiallyHovered = hoveredElements();
  private readonly initiallyExpanded = selectAll("[aria-expanded=true]").filter((each) =>
    each.matches(`[aria-haspopup],${FIELD}`),
  );
  private readonly popups = new Map<NodeSnapshot, ClosedPopup>();
  /** The pop-up that contains the target, if there is one. */
  readonly targetPopup: NodeSnapshot | undefined;
  /** Whether the target is in a select's list, with or without the role of an option. */
  readonly isOption: boolean;

  constructor(
    private readonly target: () => Element | undefined,
    private readonly log: StepLog,
  ) {
    this.targetAncestors = new Set(ancestry(target() ?? null));
    const snapshots = [...this.targetAncestors].flatMap((each) => snapshotOf(each) ?? []);
    this.targetPopup = snapshots.find(isPopup);
    const trigger = this.targetPopup && openerOf(this.targetPopup.identity)?.trigger?.element;
    const isPlain = !closest(target() ?? null, `${BUTTON},${FIELD}`);
    this.isOption = Boolean(isPlain && trigger && closest(trigger, SELECT_WIDGET));
  }

  /** Whether the element is in the target or in a focused control, which any input restyles. */
  isInteractedWith(element: Element): boolean {
    const controls = [this.target(), this.initialFocus, focusedElement()];
    return controls.some((each) => each && isWithin(element, visualOf(each)));
  }

  holdsTarget(element: Element): boolean {
    return this.targetAncestors.has(element);
  }

  /** If the entry is part of closing a pop-up that was open before the step, returns the pop-up. */
  closedPopup(entry: LogEntry): NodeSnapshot | undefined {
    const chain = [entry, ...entry.ancestors].map((pair) => pair.before).reverse();
    const inside = entry.facet === "disappeared" ? popupInside(entry.before) : undefined;
    const firstNew = chain.findIndex(({ identity }) => this.log.isNew(identity));
    const old = firstNew < 0 ? [...chain, ...(inside ? [inside] : [])] : chain.slice(0, firstNew);
    const visual = this.target() && visualOf(this.target() as Element);
    const isPartOfTarget = ({ element }: NodeSnapshot) =>
      isWithin(element, visual) && !element.matches(LIST);
    return old.find(
      (snapshot) => isPopup(snapshot) && hasClosed(snapshot) && !isPartOfTarget(snapshot),
    );
  }

  describePopup(popup: NodeSnapshot): ClosedPopup {
    const known = this.popups.get(popup);
    if (known) return known;
    const target = this.target();
    const has = (selector: string) => someNode(popup, ({ element }) => element.matches(selector));
    const isInside = (element: Element) => someNode(popup, (each) => each.element === element);
    const holdsTarget = this.targetAncestors.has(popup.element);
    const trigger = openerOf(popup.identity)?.trigger?.element;
    const isChoice =
      this.isOption ||
      [...this.targetAncestors].some((each) => each.matches(CHOICE) && isInside(each));
    const isList = holdsTarget
      ? isChoice && !(has(DIALOG) && has(FIELD) && !target?.matches(OPTION))
      : has(`${CHOICE},[role~=tooltip]`) && !has("[aria-modal=true],dialog");

    const others = holdsTarget
      ? buttonsIn(popup).filter((each) => !this.targetAncestors.has(each))
      : [];
    const described: ClosedPopup = {
      kind: isList ? "list" : "dialog",
      holdsTarget,
      isOfTarget: Boolean(target && !holdsTarget && this.isTrigger(target, trigger, popup)),
      wasOpened: Boolean(trigger),
      buttons: others
        .slice(0, MAX_POPUP_BUTTONS)
        .map((each) => collapseWhitespace(each.textContent) || nameOf(each)),
      hasFields: has(FIELD),
    };
    this.popups.set(popup, described);
    return described;
  }

  private isTrigger(target: Element, trigger: Element | undefined, opened: NodeSnapshot): boolean {
    const control = closest(target, CONTROL) ?? target;
    const isControlled = (each: Element) => someNode(opened, ({ element }) => element === each);
    if (control.ariaControlsElements?.some(isControlled)) return true;
    if (!trigger) return false;
    // A field's own arrow also closes its list, but a button that merely stands beside it does not.
    const widget = widgetOf(trigger);
    const isBeside = control.matches(CONTROL) && Boolean(textOf(snapshotOf(control)));
    return isWithin(target, visualOf(trigger)) || (isWithin(target, widget) && !isBeside);
  }

  /** Returns the areas that each entry lies in now. `closed` lists the pop-ups that have closed. */
  areasOf(entries: LogEntry[], closed: NodeSnapshot[]): Area[][] {
    const target = this.target();
    const focused = focusedElement();
    const isChoosing =
      this.isOption || Boolean(this.targetPopup && closest(target ?? null, CHOICE));
    const openers = [...(this.targetPopup ? [this.targetPopup] : []), ...closed].flatMap(
      (popup) => {
        const isClosedOrList = closed.includes(popup) || isChoosing;
        return (isClosedOrList && openerOf(popup.identity)) || [];
      },
    );
    const triggers = openers.flatMap(({ trigger, triggerText }) => {
      const widget = trigger?.element.isConnected && widgetOf(trigger.element);
      const isRestored = widget && textsShownBy(snapshotOf(widget)).join(" ") === triggerText;
      return widget ? [{ widget, isRestored }] : [];
    });
    const collapsed = this.initiallyExpanded.filter(
      (each) => each.isConnected && (each.ariaExpanded !== "true" || isChoosing),
    );
    const byState = closed.length || isChoosing ? collapsed.map((each) => widgetOf(each)) : [];
    const widgets = [...triggers.map(({ widget }) => widget), ...byState];
    const former =
      this.initialFocus && (identities.get(this.initialFocus)?.element ?? this.initialFocus);
    const moved = former === focused ? [] : [former, focused].filter((each) => each !== null);
    const left = moved.length && former && !this.targetAncestors.has(former) ? former : undefined;
    const now = hoveredElements();
    const hoverChanged = [...now, ...this.initiallyHovered].filter(
      (each) => now.has(each) !== this.initiallyHovered.has(each) && !isMostOfPage(each),
    );
    const boxes: [Area, (Element | null | undefined)[]][] = [
      ["target", target ? [visualOf(target), ...((target as HTMLInputElement).labels ?? [])] : []],
      ["tab-list", [target && closest(target, "[role~=tab]") && tabListOf(target)]],
      ["trigger", widgets],
      ["restored-trigger", triggers.filter((each) => each.isRestored).map(({ widget }) => widget)],
      ["beside-trigger", widgets.map(stripAround)],
      ["left-field", [left && widgetOf(left, target)]],
      ["focus", moved.map((each) => widgetOf(each))],
      ["pointer", hoverChanged],
    ];
    const aroundFocus = new Set(moved.flatMap(ancestry).filter((each) => !isMostOfPage(each)));
    return entries.map((entry) => {
      const chain = new Set([entry, ...entry.ancestors].map((pair) => pair.after.element));
      // An element that appears under the pointer was not revealed by its own hover styling.
      const isIn = (area: Area, box: Element) =>
        chain.has(box) &&
        !(area === "pointer" && isAddOrRemove(entry) && box === entry.after.element);
      const areas = boxes
        .filter(([area, elements]) => elements.some((each) => each && isIn(area, each)))
        .map(([area]) => area);
      const isAround = aroundFocus.has(entry.after.element) && !areas.includes("focus");
      return isAround ? [...areas, "focus"] : areas;
    });
  }
}

/** Returns the strip of tabs, including the bar that slides under the selected one. */
function tabListOf(tab: Element): Element {
  const list = closest(tab, "[role~=tablist]") ?? visualOf(tab);
  const hasOnlyTabs = (outer: Element) => textOf(snapshotOf(outer)) === textOf(snapshotOf(list));
  return ancestry(list).findLast((each) => each !== document.body && hasOnlyTabs(each)) ?? list;
}
