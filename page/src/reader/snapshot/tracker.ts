/** Observes the page, keeps its latest snapshot, and attributes each change to a cause. */

import { type Activity, type Attribution, type Gesture, isOwn } from "../../shared/protocol";
import { isEditable, ownValue, TOGGLE, visualOf } from "../controls";
import { allRoots, ancestry, forEachRoot, parentOf, selectAll } from "../dom";
import { hookHandlers, hooks } from "../hooks-client";
import { capturePage, recordCanvasPaint } from "./capture";
import {
  animationAffects,
  BOX_INDEX,
  changedStyleIndexes,
  type Delta,
  diffSnapshots,
  isAddOrRemove,
  latestSnapshots,
  type NodeSnapshot,
  STYLE_NAMES,
} from "./node";

const WEBGL_READ_INTERVAL_MS = 50;
const MAX_ANIMATION_MS = 3000;
const OBSERVER_OPTIONS = {
  subtree: true,
  childList: true,
  characterData: true,
  attributeOldValue: true,
};
/**
 * A framework may write hover and focus classes during a press, though the press did not cause
 * them.
 */
const HOVER_OR_FOCUS_TOKEN = /hover|focus/i;

/** A difference between two consecutive snapshots, with its cause. */
export interface Change extends Delta {
  attribution: Attribution;
  /** No nearby mutation or animation explains the change, so it is attributed to whatever ran. */
  isInferred: boolean;
  activity: Activity;
  /** The step wrote the element when no other code had an update pending for it. */
  isWrittenAlone: boolean;
  /** For a style change, the indexes in STYLE_NAMES of the values that differ. */
  styleIndexes: number[];
  at: number;
}

/** The input of the current step. */
interface StepInput {
  gesture: Gesture;
  isPressing: boolean;
  isInteractedWith(element: Element): boolean;
}

interface TrackedAnimation {
  attribution: Attribution;
  target: Element;
  properties: string[];
}

export const tracker = {
  snapshot: null as NodeSnapshot | null,
  /** How long the last capture took, in milliseconds. */
  captureDuration: 0,
  capturedAt: 0,
  /** The cause and time of the last change to the document's title, which is in no snapshot. */
  titleChange: undefined as { attribution: Attribution; at: number } | undefined,
  /** When one of a step's animations was last seen to have ended. */
  animationEndedAt: 0,
  isDirty: true,
  /** Counts the events that may have changed what a screenshot shows. */
  changeCount: 0,
  onDirty: () => {},
};

/** The mutated elements and their ancestors, each with the attribution of a mutation inside it. */
let dirtyAncestors = new Map<Element, Attribution | undefined>();
/** The elements whose attributes or state changed, or that were added or removed. */
let restyled = new Map<Element, Attribution>();
/** The elements whose text or children changed. */
let contentChanges = new Map<Element, Attribution>();
const writtenByOtherAt = new WeakMap<Element, number>();
let writtenAlone = new Set<Element>();
let canvasAttribution: Attribution | undefined;
let styleSheetAttribution: Attribution | undefined;
let animations = new Map<Animation, TrackedAnimation>();
let animationAttributions = new WeakMap<EventTarget, Attribution>();
/** The elements that have been seen in an infinite animation. */
export const spinners = new WeakSet<Element>();
let animationEndEvent: Event | undefined;
let webglReadAt = 0;

/**
 * Takes a new snapshot and returns its changes. `fallback` is the cause of any unexplained ones.
 */
export function captureChanges(input?: StepInput, fallback?: Attribution): Change[] {
  const started = performance.now();
  recordMutations(observer.takeRecords());
  const activity = hooks.call("activity");
  activity.suspect = fallback ?? activity.suspect;
  markChangedFields(activity.suspect);
  const animationsByTarget = Map.groupBy(
    updateAnimations(activity.suspect, input),
    (tracked) => tracked.target,
  );
  const before = tracker.snapshot;
  tracker.snapshot = capturePage({ dirtyAncestors, restyled });
  tracker.capturedAt = performance.now();
  const deltas = before && tracker.snapshot ? diffSnapshots(before, tracker.snapshot, true) : [];
  const changes = dropLayoutShifts(
    deltas.flatMap((delta) => attributeDelta(delta, animationsByTarget, activity)),
  );
  dirtyAncestors = new Map();
  restyled = new Map();
  contentChanges = new Map();
  writtenAlone = new Set();
  canvasAttribution = undefined;
  styleSheetAttribution = undefined;
  tracker.captureDuration = performance.now() - started;
  tracker.isDirty = false;
  return changes;
}

/**
 * Returns the element's latest snapshot if it is visible. Every ancestor is checked, because the
 * snapshots inside a hidden element are not updated.
 */
export function snapshotOf(element: Element): NodeSnapshot | undefined {
  const chain = ancestry(element);
  const isCollapsed = (inner: Element, index: number) =>
    chain[index + 1]?.matches("details:not([open])") && inner.localName !== "summary";
  const isShown = chain.every(
    (each, index) => latestSnapshots.get(each) && !isCollapsed(each, index),
  );
  return isShown && element.isConnected ? (latestSnapshots.get(element) ?? undefined) : undefined;
}

/** Marks the snapshot as out of date, and schedules a new capture. */
export function markDirty(): void {
  tracker.isDirty = true;
  tracker.changeCount += 1;
  tracker.onDirty();
}

function preferOwn(old: Attribution | undefined, attribution: Attribution): Attribution {
  return old && isOwn(old) ? old : attribution;
}

function markChanged(
  marks: Map<Element, Attribution>,
  element: Element | null,
  attribution: Attribution,
): void {
  if (!element) return;
  marks.set(element, preferOwn(marks.get(element), attribution));
  markAncestorsDirty(element, attribution);
}

function markAncestorsDirty(element: Element, attribution?: Attribution): void {
  for (let next: Element | null = element; next; next = parentOf(next)) {
    const old = dirtyAncestors.get(next);
    if (dirtyAncestors.has(next) && (!attribution || (old && (isOwn(old) || !isOwn(attribution)))))
      return;
    dirtyAncestors.set(next, attribution);
  }
}

/**
 * Records who wrote an element. One capture may cover both a counter's tick and the step's write.
 */
function recordWriter(element: Element, attribution: Attribution): void {
  const before = writtenByOtherAt.get(element);
  if (attribution.loop || attribution.origin === "push")
    writtenByOtherAt.set(element, performance.now());
  else if (before && isOwn(attribution) && before >= hooks.call("otherRanAt"))
    writtenAlone.add(element);
}

function recordMutations(mutations: MutationRecord[]): void {
  if (!mutations.length) return;
  const fromAnimation = animationEndEvent?.eventPhase
    ? animationAttributions.get(animationEndEvent.composedPath()[0] as Node)
    : undefined;
  const attribution = fromAnimation ?? hooks.call("attribution");
  if (isOwn(attribution)) recordAttributeChanges(mutations);
  for (const { type, target, addedNodes, removedNodes } of mutations) {
    const element =
      target instanceof Element ? target : ((target as ShadowRoot).host ?? parentOf(target));
    if (element?.localName === "title")
      tracker.titleChange = { attribution, at: performance.now() };
    if (element?.closest("head,style"))
      styleSheetAttribution = preferOwn(styleSheetAttribution, attribution);
    if (element) recordWriter(element, attribution);
    markChanged(type === "attributes" ? restyled : contentChanges, element, attribution);
    for (const node of [...addedNodes, ...removedNodes]) {
      if (node instanceof Element) restyled.set(node, preferOwn(restyled.get(node), attribution));
    }
  }
  markDirty();
}

const observer = new MutationObserver(recordMutations);

forEachRoot((root) => {
  observer.observe(root, OBSERVER_OPTIONS);
  if (root instanceof ShadowRoot) markAncestorsDirty(root.host);
  // These events change what is shown without a mutation.
  for (const type of ["input", "change", "toggle", "play", "pause", "volumechange"]) {
    const onEvent = ({ target }: Event) => {
      // A text field fires `change` on blur, and its new styling then comes from losing the focus.
      if (type === "change" && isEditable(target as Element)) return markDirty();
      if (target instanceof Element) markField(target, hooks.call("attribution"));
      markDirty();
    };
    root.addEventListener(type, onEvent, true);
  }
  for (const type of ["scroll", "load"]) {
    root.addEventListener(type, markDirty, { capture: true, passive: true });
  }
  // Hover styling is captured only when next needed, so that it is attributed to the hover.
  root.addEventListener("pointerover", () => Object.assign(tracker, { isDirty: true }), true);
  for (const type of ["transitionend", "animationend"]) {
    const onEnd = (event: Event) => {
      animationEndEvent = event;
      markDirty();
    };
    root.addEventListener(type, onEnd, true);
  }
});

hookHandlers.painted = (isWebGl) => {
  const attribution = hooks.call("attribution");
  const isDue = isOwn(attribution) || performance.now() > webglReadAt + WEBGL_READ_INTERVAL_MS;
  if (isWebGl && !isDue) return;
  recordCanvasPaint(isWebGl, () => selectAll("canvas"));
  if (isWebGl) webglReadAt = performance.now();
  canvasAttribution = preferOwn(canvasAttribution, attribution);
  markDirty();
};

// By the next capture other code may have run too, such as the timer of a pop-up that is closing.
hookHandlers.toggled = () => {
  markChangedFields(hooks.call("attribution"));
  markDirty();
};

function markField(field: Element, attribution: Attribution): void {
  // A style sheet draws the state of a hidden checkbox on the elements next to it.
  const visual = field.matches(TOGGLE) ? visualOf(field) : null;
  for (const each of [field, visual, ...((field as HTMLInputElement).labels ?? [])])
    markChanged(restyled, each, attribution);
}

/** Marks the fields whose value a script has set, which leaves no mutation record. */
function markChangedFields(suspect: Attribution): void {
  for (const field of selectAll("input,select,textarea")) {
    const snapshot = latestSnapshots.get(field);
    const { checked = false } = field as HTMLInputElement;
    if (!snapshot) continue;
    const isToggled = snapshot.states.includes("checked") !== checked;
    if (isToggled && isOwn(suspect)) markField(field, suspect);
    else if (isToggled || (snapshot.value !== undefined && snapshot.value !== ownValue(field)))
      markAncestorsDirty(field);
  }
}

function firstRestyleCause(elements: Element[]): Attribution | undefined {
  return elements.map((element) => restyled.get(element)).find(Boolean);
}

/** Tracks new animations. Returns the running ones and those that have just ended. */
function updateAnimations(fallback: Attribution, input: StepInput | undefined): TrackedAnimation[] {
  const known = animations;
  animations = new Map();
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const effect = animation.effect as KeyframeEffect | null;
    if (!effect?.target || animation.playState !== "running") continue;
    const { target, pseudoElement } = effect;
    const isScripted = animation.constructor === Animation;
    const tracked = known.get(animation) ?? {
      attribution: isScripted
        ? (firstRestyleCause(ancestry(target)) ?? fallback)
        : attributeCssAnimation(target, input),
      target,
      properties: pseudoElement ? [pseudoElement] : effect.getKeyframes().flatMap(Object.keys),
    };
    animations.set(animation, tracked);
    animationAttributions.set(
      target,
      preferOwn(animationAttributions.get(target), tracked.attribution),
    );
    if (effect.getComputedTiming().iterations === Infinity) spinners.add(target);
  }
  for (const [animation, { attribution }] of known) {
    if (isAwaited(attribution) && !animations.has(animation))
      tracker.animationEndedAt = performance.now();
  }
  return [...new Map([...known, ...animations]).values()];
}

/** Attributes a CSS animation. If no mutation explains it, :hover, :focus or :active started it. */
function attributeCssAnimation(target: Element, input: StepInput | undefined): Attribution {
  const isInteractedWith = input?.isInteractedWith(target);
  if (isInteractedWith && input?.isPressing) return { origin: "hover" };
  const fromMutation = firstRestyleCause(ancestry(target));
  if (fromMutation) return fromMutation;
  const hasOwnChange = [...restyled.values()].some(isOwn);
  const isFromStep =
    input?.gesture === "hover" || (hasOwnChange && !isInteractedWith && !input?.isPressing);
  return { origin: isFromStep ? "input" : "hover" };
}

export function isAnimating(): boolean {
  return animations.size > 0;
}

/** Whether the step waits for an animation. A pop-up that closes on blur must be gone first. */
function isAwaited(attribution: Attribution): boolean {
  return isOwn(attribution) || attribution.origin === "leaving" || Boolean(attribution.isShared);
}

/** Counts the step's transitions and short animations that are still running. */
export function countStepAnimations(): number {
  const isCounted = ([animation, { attribution }]: [Animation, TrackedAnimation]) => {
    const length = Number(animation.effect?.getComputedTiming().endTime);
    return (
      isAwaited(attribution) && (animation instanceof CSSTransition || length <= MAX_ANIMATION_MS)
    );
  };
  return [...animations].filter(isCounted).length;
}

/** Marks the running animations as earlier work, so that no later step is credited with them. */
export function detachAnimationsFromStep(): void {
  animationAttributions = new WeakMap();
  for (const tracked of animations.values()) {
    if (tracked.attribution.origin !== "hover") tracked.attribution = { origin: "earlier" };
  }
}

/** Whether an element contains most of the page, as the body and an app's root do. */
export function isMostOfPage(element: Element): boolean {
  return 2 * (latestSnapshots.get(element)?.size ?? 0) > (tracker.snapshot?.size ?? Infinity);
}

/** Finds the cause of a delta. A style delta gives one change for each of its causes. */
function attributeDelta(
  delta: Delta,
  animationsByTarget: Map<Element, TrackedAnimation[]>,
  activity: Activity,
): Change[] {
  const { facet, before, after, ancestors } = delta;
  const elements = [after.element, ...ancestors.map((pair) => pair.after.element)];
  const nearbyAnimations = elements.flatMap((element) => animationsByTarget.get(element) ?? []);
  const isContentChange =
    facet === "text" || facet === "order" || (isAddOrRemove(delta) && !restyled.has(after.element));
  const own = isContentChange ? contentChanges.get(after.element) : undefined;
  // An empty box is invisible, so it appears when content is added anywhere inside it.
  const inner = isAddOrRemove(delta) ? dirtyAncestors.get(after.element) : undefined;
  const drawn =
    facet === "picture" && after.element instanceof HTMLCanvasElement
      ? canvasAttribution
      : undefined;
  // Widgets restyle the page's root as they open and close, which explains no particular change.
  const near = firstRestyleCause(elements.filter((each, level) => !level || !isMostOfPage(each)));
  const fromMutation = own ?? drawn ?? near ?? inner;
  const change = (attribution: Attribution | undefined, styleIndexes: number[] = []): Change => ({
    ...delta,
    attribution: attribution ?? firstRestyleCause(elements) ?? activity.suspect,
    isInferred: !attribution,
    activity,
    isWrittenAlone: writtenAlone.has(after.element),
    styleIndexes,
    at: tracker.capturedAt,
  });
  if (facet !== "look") {
    const isMoved = isAddOrRemove(delta) || facet === "text";
    const animation = isMoved && !firstRestyleCause(elements) ? nearbyAnimations[0] : undefined;
    return [change(fromMutation ?? animation?.attribution)];
  }
  const affects = (tracked: TrackedAnimation, styleIndex: number) =>
    tracked.properties.some(
      (property) => property === STYLE_NAMES[styleIndex] || animationAffects(property, styleIndex),
    );
  const byAttribution = Map.groupBy(
    changedStyleIndexes(before, after),
    (styleIndex) =>
      nearbyAnimations.find((tracked) => affects(tracked, styleIndex))?.attribution ??
      fromMutation ??
      styleSheetAttribution,
  );
  return [...byAttribution].map(([attribution, styleIndexes]) => change(attribution, styleIndexes));
}

/** Drops box movements that only follow from another change, which is reported by itself. */
function dropLayoutShifts(changes: Change[]): Change[] {
  const hasOtherCause = changes.some(
    ({ facet, attribution, isInferred }) =>
      facet !== "look" || (!isInferred && !isOwn(attribution)),
  );
  if (!hasOtherCause) return changes;
  for (const change of changes) {
    const isPositionedDirectly =
      !change.isInferred && change.before.classAndStyle !== change.after.classAndStyle;
    if (!isPositionedDirectly)
      change.styleIndexes = change.styleIndexes.filter((styleIndex) => styleIndex !== BOX_INDEX);
  }
  return changes.filter(({ facet, styleIndexes }) => facet !== "look" || styleIndexes.length);
}

/** The classes and attributes that the step's own code has changed and not changed back. */
let changedAttributeTokens = new WeakMap<Element, Set<string>>();

function attributeTokens(name: string, value: string | null): string[] {
  if (value === null) return [];
  const tokens = name === "class" ? value.split(/\s+/) : [`${name}=${value}`];
  return tokens.filter((token) => token && !HOVER_OR_FOCUS_TOKEN.test(token));
}

/** Records the net attribute changes in the step's own mutations, which must be the latest ones. */
function recordAttributeChanges(mutations: MutationRecord[]): void {
  const seen = new Map<Node, Set<string>>();
  for (const { target, attributeName: name, oldValue } of mutations) {
    if (!name || seen.get(target)?.has(name)) continue;
    seen.set(target, (seen.get(target) ?? new Set<string>()).add(name));
    const element = target as Element;
    const changed = changedAttributeTokens.get(element) ?? new Set();
    changedAttributeTokens.set(element, changed);
    // A token that is in both values is toggled twice, which leaves it as it was.
    for (const value of [oldValue, element.getAttribute(name)]) {
      for (const token of new Set(attributeTokens(name, value)))
        if (!changed.delete(token)) changed.add(token);
    }
  }
}

export function resetAttributeChanges(): void {
  changedAttributeTokens = new WeakMap();
}

/** Whether the step left an attribute changed, or undefined if it never touched the attributes. */
export function hasNetAttributeChange(element: Element): boolean | undefined {
  const changed = changedAttributeTokens.get(element);
  return changed && changed.size > 0;
}
