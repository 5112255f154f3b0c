/** Keeps the latest sight of the page, and says of each change since the last one who made it. */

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
/** A framework may write these along with a press, though the pointer or the focus asked for them. */
const HOVER_OR_FOCUS_TOKEN = /hover|focus/i;

export interface Change extends Delta {
  attribution: Attribution;
  /** No mutation near it and no animation explains it, so the blame is only on whoever ran. */
  isInferred: boolean;
  activity: Activity;
  /** The step wrote it at a moment when all that other code had to write there was written. */
  isWrittenAlone: boolean;
  /** For a change of look, the entries of LOOK that differ. */
  styleIndexes: number[];
  at: number;
}

/** The input of the step under way. */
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
  /** How long the last reading took, and when it ended. */
  captureDuration: 0,
  capturedAt: 0,
  /** Who last set the title, which is in no sight, and when. */
  titleChange: undefined as { attribution: Attribution; at: number } | undefined,
  /** When one of a step's animations was last seen to have ended. */
  animationEndedAt: 0,
  isDirty: true,
  /** How often anything has happened that may change the page's picture. */
  changeCount: 0,
  onDirty: () => {},
};

/** The elements on the way to a mutation, each with the blame for one below it. */
let dirtyAncestors = new Map<Element, Attribution | undefined>();
let attributeChanges = new Map<Element, Attribution>();
let contentChanges = new Map<Element, Attribution>();
const writtenByOtherAt = new WeakMap<Element, number>();
let writtenAlone = new Set<Element>();
let canvasAttribution: Attribution | undefined;
let styleSheetAttribution: Attribution | undefined;
let animations = new Map<Animation, TrackedAnimation>();
let animationAttributions = new WeakMap<EventTarget, Attribution>();
/** The elements that have been seen in an animation without end. */
export const spinners = new WeakSet<Element>();
let animationEndEvent: Event | undefined;
let webglReadAt = 0;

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

export function markDirty(): void {
  tracker.isDirty = true;
  tracker.changeCount += 1;
  tracker.onDirty();
}

/** One reading may hold a counter's own tick and the step's, so this is told as they happen. */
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
    markChanged(type === "attributes" ? attributeChanges : contentChanges, element, attribution);
    for (const node of [...addedNodes, ...removedNodes]) {
      if (node instanceof Element)
        attributeChanges.set(node, preferOwn(attributeChanges.get(node), attribution));
    }
  }
  markDirty();
}

const observer = new MutationObserver(recordMutations);

forEachRoot((root) => {
  observer.observe(root, OBSERVER_OPTIONS);
  if (root instanceof ShadowRoot) markAncestorsDirty(root.host);
  // These change what is shown without a mutation.
  for (const type of ["input", "change", "toggle", "play", "pause", "volumechange"]) {
    const onEvent = ({ target }: Event) => {
      // A text field says this as it loses the focus, and its styling is then the focus's doing.
      if (type === "change" && isEditable(target as Element)) return markDirty();
      const labels = (target as HTMLInputElement).labels ?? [];
      // A style sheet draws the state of a hidden box on its neighbours.
      const around = (target as Element).matches?.(TOGGLE)
        ? visualOf(target as Element)
        : undefined;
      for (const each of [target, around, ...labels]) {
        if (each instanceof Element) markChanged(attributeChanges, each, hooks.call("attribution"));
      }
      markDirty();
    };
    root.addEventListener(type, onEvent, true);
  }
  for (const type of ["scroll", "load"]) {
    root.addEventListener(type, markDirty, { capture: true, passive: true });
  }
  // Hover styling is read when it is next needed, and with the right blame.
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

/** Fields far from the viewport can be set by script, which leaves no record. */
function markChangedFields(): void {
  for (const field of selectAll("input,select,textarea")) {
    const snapshot = latestSnapshots.get(field);
    const { checked = false } = field as HTMLInputElement;
    if (!snapshot) continue;
    const isToggled = snapshot.states.includes("checked") !== checked;
    if (isToggled || (snapshot.value !== undefined && snapshot.value !== ownValue(field)))
      markAncestorsDirty(field);
  }
}

function firstAttributeChange(elements: Element[]): Attribution | undefined {
  return elements.map((element) => attributeChanges.get(element)).find(Boolean);
}

/** Adds the animations that are new, and returns those that have just ended as well. */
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
        ? (firstAttributeChange(ancestry(target)) ?? fallback)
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

/** An animation that no mutation explains comes from :hover, :focus or :active. */
function attributeCssAnimation(target: Element, input: StepInput | undefined): Attribution {
  const isInteractedWith = input?.isInteractedWith(target);
  if (isInteractedWith && input?.isPressing) return { origin: "hover" };
  const fromMutation = firstAttributeChange(ancestry(target));
  if (fromMutation) return fromMutation;
  const hasOwnChange = [...attributeChanges.values()].some(isOwn);
  const isFromStep =
    input?.gesture === "hover" || (hasOwnChange && !isInteractedWith && !input?.isPressing);
  return { origin: isFromStep ? "input" : "hover" };
}

export function isAnimating(): boolean {
  return animations.size > 0;
}

/** A pop-up that closes as the focus leaves must have gone before the next step. */
function isAwaited(attribution: Attribution): boolean {
  return isOwn(attribution) || attribution.origin === "leaving" || Boolean(attribution.isShared);
}

/** The step's transitions and short animations that are still running. */
export function countStepAnimations(): number {
  const isCounted = ([animation, { attribution }]: [Animation, TrackedAnimation]) => {
    const length = Number(animation.effect?.getComputedTiming().endTime);
    return (
      isAwaited(attribution) && (animation instanceof CSSTransition || length <= MAX_ANIMATION_MS)
    );
  };
  return [...animations].filter(isCounted).length;
}

/** What is still moving now belongs to no later step. */
export function detachAnimationsFromStep(): void {
  animationAttributions = new WeakMap();
  for (const tracked of animations.values()) {
    if (tracked.attribution.origin !== "hover") tracked.attribution = { origin: "earlier" };
  }
}

/** Whether an element holds most of the page, as the body and an app's root do. */
export function isMostOfPage(element: Element): boolean {
  return 2 * (latestSnapshots.get(element)?.size ?? 0) > (tracker.snapshot?.size ?? Infinity);
}

function attributeDelta(
  delta: Delta,
  animationsByTarget: Map<Element, TrackedAnimation[]>,
  activity: Activity,
): Change[] {
  const { facet, before, after, ancestors } = delta;
  const elements = [after.element, ...ancestors.map((pair) => pair.after.element)];
  const nearbyAnimations = elements.flatMap((element) => animationsByTarget.get(element) ?? []);
  const isContentChange =
    facet === "text" ||
    facet === "order" ||
    (isAddOrRemove(delta) && !attributeChanges.has(after.element));
  const own = isContentChange ? contentChanges.get(after.element) : undefined;
  // An empty box is not seen, so it appears when something is put anywhere in it.
  const inner = isAddOrRemove(delta) ? dirtyAncestors.get(after.element) : undefined;
  const drawn =
    facet === "picture" && after.element instanceof HTMLCanvasElement
      ? canvasAttribution
      : undefined;
  // Widgets mark the whole page as they open and close, which explains little of any one part.
  const near = firstAttributeChange(
    elements.filter((each, level) => !level || !isMostOfPage(each)),
  );
  const fromMutation = own ?? drawn ?? near ?? inner;
  const change = (attribution: Attribution | undefined, styleIndexes: number[] = []): Change => ({
    ...delta,
    attribution: attribution ?? firstAttributeChange(elements) ?? activity.suspect,
    isInferred: !attribution,
    activity,
    isWrittenAlone: writtenAlone.has(after.element),
    styleIndexes,
    at: tracker.capturedAt,
  });
  if (facet !== "look") {
    const isMoved = isAddOrRemove(delta) || facet === "text";
    return [
      change(
        fromMutation ??
          (isMoved && !firstAttributeChange(elements)
            ? nearbyAnimations[0]?.attribution
            : undefined),
      ),
    ];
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

/** Boxes move whenever text or children change anywhere, which is told as that change. */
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

/** Reads the page again. `guess` takes the blame for what nothing else explains. */
export function captureChanges(input?: StepInput, fallback?: Attribution): Change[] {
  const started = performance.now();
  recordMutations(observer.takeRecords());
  markChangedFields();
  const activity = hooks.call("activity");
  activity.suspect = fallback ?? activity.suspect;
  const animationsByTarget = Map.groupBy(
    updateAnimations(activity.suspect, input),
    (tracked) => tracked.target,
  );
  const before = tracker.snapshot;
  tracker.snapshot = capturePage({ dirtyAncestors, attributeChanges });
  tracker.capturedAt = performance.now();
  const deltas = before && tracker.snapshot ? diffSnapshots(before, tracker.snapshot, true) : [];
  const changes = dropLayoutShifts(
    deltas.flatMap((delta) => attributeDelta(delta, animationsByTarget, activity)),
  );
  [dirtyAncestors, attributeChanges, contentChanges] = [new Map(), new Map(), new Map()];
  writtenAlone = new Set();
  [canvasAttribution, styleSheetAttribution] = [undefined, undefined];
  tracker.captureDuration = performance.now() - started;
  tracker.isDirty = false;
  return changes;
}

/** Its latest sight, if it is visible. A hidden parent is not read into, so each must be checked. */
export function snapshotOf(element: Element): NodeSnapshot | undefined {
  const chain = ancestry(element);
  const isCollapsed = (inner: Element, index: number) =>
    chain[index + 1]?.matches("details:not([open])") && inner.localName !== "summary";
  const isShown = chain.every(
    (each, index) => latestSnapshots.get(each) && !isCollapsed(each, index),
  );
  return isShown && element.isConnected ? (latestSnapshots.get(element) ?? undefined) : undefined;
}

let changedTokens = new WeakMap<Element, Set<string>>();

function attributeTokens(name: string, value: string | null): string[] {
  const tokens =
    name === "class" ? (value ?? "").split(/\s+/) : value === null ? [] : [`${name}=${value}`];
  return tokens.filter((token) => token && !HOVER_OR_FOCUS_TOKEN.test(token));
}

/** `mutations` are all by the step, and the page stands as the last of them left it. */
function recordAttributeChanges(mutations: MutationRecord[]): void {
  const seen = new Map<Node, Set<string>>();
  for (const { target, attributeName: name, oldValue } of mutations) {
    if (!name || seen.get(target)?.has(name)) continue;
    seen.set(target, (seen.get(target) ?? new Set<string>()).add(name));
    const element = target as Element;
    const changed = changedTokens.get(element) ?? new Set();
    changedTokens.set(element, changed);
    // A token that is in both values is flipped twice, and so stays as it was.
    for (const value of [oldValue, element.getAttribute(name)]) {
      for (const token of new Set(attributeTokens(name, value)))
        if (!changed.delete(token)) changed.add(token);
    }
  }
}

export function resetAttributeChanges(): void {
  changedTokens = new WeakMap();
}

/** Undefined if the step has not touched its attributes. */
export function hasNetAttributeChange(element: Element): boolean | undefined {
  const changed = changedTokens.get(element);
  return changed && changed.size > 0;
}
