/** Keeps the latest sight of the page, and says of each change since the last one who made it. */

import { type Activity, type Blame, type Gesture, isOwn } from "../../shared/protocol";
import { faceOf, isEditable, ownValue, TOGGLE } from "../controls";
import { allRoots, ancestry, forEachRoot, parentOf, selectAll } from "../dom";
import { heard, hooks } from "../hooks";
import { noteAttributes } from "./attributes";
import { type Delta, diff, isPresence } from "./diff";
import { animates, BOX, differences, LOOK } from "./look";
import { notePainting } from "./pictures";
import { readPage } from "./read";
import { latest, type Sight } from "./sight";

const WEBGL_INTERVAL = 50;
const LONGEST_ANIMATION = 3000;
const WATCHED = { subtree: true, childList: true, characterData: true, attributeOldValue: true };

export interface Change extends Delta {
  blame: Blame;
  /** No mutation near it and no animation explains it, so the blame is only on whoever ran. */
  isGuessed: boolean;
  activity: Activity;
  /** The step wrote it at a moment when all that other code had to write there was written. */
  isWrittenAlone: boolean;
  /** For a change of look, the entries of LOOK that differ. */
  entries: number[];
  at: number;
}

/** The input of the step under way. */
interface Input {
  gesture: Gesture;
  isPressing: boolean;
  isHandled(element: Element): boolean;
}

interface Motion {
  blame: Blame;
  target: Element;
  properties: string[];
}

export const mirror = {
  sight: null as Sight | null,
  /** How long the last reading took, and when it ended. */
  cost: 0,
  readAt: 0,
  /** Who last set the title, which is in no sight, and when. */
  retitled: undefined as { blame: Blame; at: number } | undefined,
  /** When one of a step's animations was last seen to have ended. */
  stilledAt: 0,
  isDirty: true,
  /** How often anything has happened that may change the page's picture. */
  stirs: 0,
  onDirty: () => {},
};

/** The elements on the way to a mutation, each with the blame for one below it. */
let touched = new Map<Element, Blame | undefined>();
let restyled = new Map<Element, Blame>();
let rewritten = new Map<Element, Blame>();
const writtenByOtherAt = new WeakMap<Element, number>();
let writtenAlone = new Set<Element>();
let painter: Blame | undefined;
let stylist: Blame | undefined;
let motions = new Map<Animation, Motion>();
let movers = new WeakMap<EventTarget, Blame>();
/** The elements that have been seen in an animation without end. */
export const spinners = new WeakSet<Element>();
let motionEnd: Event | undefined;
let webglReadAt = 0;

function stronger(old: Blame | undefined, blame: Blame): Blame {
  return old && isOwn(old) ? old : blame;
}

function mark(marks: Map<Element, Blame>, element: Element | null, blame: Blame): void {
  if (!element) return;
  marks.set(element, stronger(marks.get(element), blame));
  touch(element, blame);
}

function touch(element: Element, blame?: Blame): void {
  for (let next: Element | null = element; next; next = parentOf(next)) {
    const old = touched.get(next);
    if (touched.has(next) && (!blame || (old && (isOwn(old) || !isOwn(blame))))) return;
    touched.set(next, blame);
  }
}

export function soil(): void {
  mirror.isDirty = true;
  mirror.stirs += 1;
  mirror.onDirty();
}

/** One reading may hold a counter's own tick and the step's, so this is told as they happen. */
function noteWriter(element: Element, blame: Blame): void {
  const before = writtenByOtherAt.get(element);
  if (blame.loop || blame.origin === "push") writtenByOtherAt.set(element, performance.now());
  else if (before && isOwn(blame) && before >= hooks.call("otherRanAt")) writtenAlone.add(element);
}

function record(mutations: MutationRecord[]): void {
  if (!mutations.length) return;
  const mover = motionEnd?.eventPhase ? movers.get(motionEnd.composedPath()[0] as Node) : undefined;
  const blame = mover ?? hooks.call("blame");
  if (isOwn(blame)) noteAttributes(mutations);
  for (const { type, target, addedNodes, removedNodes } of mutations) {
    const element =
      target instanceof Element ? target : ((target as ShadowRoot).host ?? parentOf(target));
    if (element?.localName === "title") mirror.retitled = { blame, at: performance.now() };
    if (element?.closest("head,style")) stylist = stronger(stylist, blame);
    if (element) noteWriter(element, blame);
    mark(type === "attributes" ? restyled : rewritten, element, blame);
    for (const node of [...addedNodes, ...removedNodes]) {
      if (node instanceof Element) restyled.set(node, stronger(restyled.get(node), blame));
    }
  }
  soil();
}

const observer = new MutationObserver(record);

forEachRoot((root) => {
  observer.observe(root, WATCHED);
  if (root instanceof ShadowRoot) touch(root.host);
  // These change what is shown without a mutation.
  for (const type of ["input", "change", "toggle", "play", "pause", "volumechange"]) {
    const onEvent = ({ target }: Event) => {
      // A text field says this as it loses the focus, and its styling is then the focus's doing.
      if (type === "change" && isEditable(target as Element)) return soil();
      const labels = (target as HTMLInputElement).labels ?? [];
      // A style sheet draws the state of a hidden box on its neighbours.
      const around = (target as Element).matches?.(TOGGLE) ? faceOf(target as Element) : undefined;
      for (const each of [target, around, ...labels]) {
        if (each instanceof Element) mark(restyled, each, hooks.call("blame"));
      }
      soil();
    };
    root.addEventListener(type, onEvent, true);
  }
  for (const type of ["scroll", "load"]) {
    root.addEventListener(type, soil, { capture: true, passive: true });
  }
  // Hover styling is read when it is next needed, and with the right blame.
  root.addEventListener("pointerover", () => Object.assign(mirror, { isDirty: true }), true);
  for (const type of ["transitionend", "animationend"]) {
    const onEnd = (event: Event) => {
      motionEnd = event;
      soil();
    };
    root.addEventListener(type, onEnd, true);
  }
});

heard.painted = (isFleeting) => {
  const blame = hooks.call("blame");
  const isDue = isOwn(blame) || performance.now() > webglReadAt + WEBGL_INTERVAL;
  if (isFleeting && !isDue) return;
  notePainting(isFleeting, () => selectAll("canvas"));
  if (isFleeting) webglReadAt = performance.now();
  painter = stronger(painter, blame);
  soil();
};

/** Fields far from the viewport can be set by script, which leaves no record. */
function touchChangedFields(): void {
  for (const field of selectAll("input,select,textarea")) {
    const sight = latest.get(field);
    const { checked = false } = field as HTMLInputElement;
    if (!sight) continue;
    const isToggled = sight.states.includes("checked") !== checked;
    if (isToggled || (sight.value !== undefined && sight.value !== ownValue(field))) touch(field);
  }
}

function markOn(elements: Element[]): Blame | undefined {
  return elements.map((element) => restyled.get(element)).find(Boolean);
}

/** Adds the animations that are new, and returns those that have just ended as well. */
function updateMotions(guess: Blame, input: Input | undefined): Motion[] {
  const known = motions;
  motions = new Map();
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const effect = animation.effect as KeyframeEffect | null;
    if (!effect?.target || animation.playState !== "running") continue;
    const { target, pseudoElement } = effect;
    const isScripted = animation.constructor === Animation;
    const motion = known.get(animation) ?? {
      blame: isScripted ? (markOn(ancestry(target)) ?? guess) : blameStyleSheet(target, input),
      target,
      properties: pseudoElement ? [pseudoElement] : effect.getKeyframes().flatMap(Object.keys),
    };
    motions.set(animation, motion);
    movers.set(target, stronger(movers.get(target), motion.blame));
    if (effect.getComputedTiming().iterations === Infinity) spinners.add(target);
  }
  for (const [animation, { blame }] of known) {
    if (isAwaited(blame) && !motions.has(animation)) mirror.stilledAt = performance.now();
  }
  return [...new Map([...known, ...motions]).values()];
}

/** An animation that no mutation explains comes from :hover, :focus or :active. */
function blameStyleSheet(target: Element, input: Input | undefined): Blame {
  const isHandled = input?.isHandled(target);
  if (isHandled && input?.isPressing) return { origin: "hover" };
  const marked = markOn(ancestry(target));
  if (marked) return marked;
  const isStepsMark = [...restyled.values()].some(isOwn);
  const isSteps = input?.gesture === "hover" || (isStepsMark && !isHandled && !input?.isPressing);
  return { origin: isSteps ? "input" : "hover" };
}

export function isMoving(): boolean {
  return motions.size > 0;
}

/** A pop-up that closes as the focus leaves must have gone before the next step. */
function isAwaited(blame: Blame): boolean {
  return isOwn(blame) || blame.origin === "leaving" || Boolean(blame.isShared);
}

/** The step's transitions and short animations that are still running. */
export function countMotions(): number {
  const isCounted = ([animation, { blame }]: [Animation, Motion]) => {
    const length = Number(animation.effect?.getComputedTiming().endTime);
    return isAwaited(blame) && (animation instanceof CSSTransition || length <= LONGEST_ANIMATION);
  };
  return [...motions].filter(isCounted).length;
}

/** What is still moving now belongs to no later step. */
export function disownMotions(): void {
  movers = new WeakMap();
  for (const motion of motions.values()) {
    if (motion.blame.origin !== "hover") motion.blame = { origin: "earlier" };
  }
}

/** Whether an element holds most of the page, as the body and an app's root do. */
export function isMostOfPage(element: Element): boolean {
  return 2 * (latest.get(element)?.size ?? 0) > (mirror.sight?.size ?? Infinity);
}

function explain(delta: Delta, moving: Map<Element, Motion[]>, activity: Activity): Change[] {
  const { facet, before, after, trail } = delta;
  const elements = [after.element, ...trail.map((pair) => pair.after.element)];
  const around = elements.flatMap((element) => moving.get(element) ?? []);
  const isOfContent =
    facet === "text" || facet === "order" || (isPresence(delta) && !restyled.has(after.element));
  const own = isOfContent ? rewritten.get(after.element) : undefined;
  // An empty box is not seen, so it appears when something is put anywhere in it.
  const inner = isPresence(delta) ? touched.get(after.element) : undefined;
  const drawn =
    facet === "picture" && after.element instanceof HTMLCanvasElement ? painter : undefined;
  // Widgets mark the whole page as they open and close, which explains little of any one part.
  const near = markOn(elements.filter((each, level) => !level || !isMostOfPage(each)));
  const marked = own ?? drawn ?? near ?? inner;
  const change = (blame: Blame | undefined, entries: number[] = []): Change => ({
    ...delta,
    blame: blame ?? markOn(elements) ?? activity.suspect,
    isGuessed: !blame,
    activity,
    isWrittenAlone: writtenAlone.has(after.element),
    entries,
    at: mirror.readAt,
  });
  if (facet !== "look") {
    const isMoved = isPresence(delta) || facet === "text";
    return [change(marked ?? (isMoved && !markOn(elements) ? around[0]?.blame : undefined))];
  }
  const moves = (motion: Motion, entry: number) =>
    motion.properties.some((property) => property === LOOK[entry] || animates(property, entry));
  const byBlame = Map.groupBy(
    differences(before, after),
    (entry) => around.find((motion) => moves(motion, entry))?.blame ?? marked ?? stylist,
  );
  return [...byBlame].map(([blame, entries]) => change(blame, entries));
}

/** Boxes move whenever text or children change anywhere, which is told as that change. */
function dropKnockOnMoves(changes: Change[]): Change[] {
  const hasOtherCause = changes.some(
    ({ facet, blame, isGuessed }) => facet !== "look" || (!isGuessed && !isOwn(blame)),
  );
  if (!hasOtherCause) return changes;
  for (const change of changes) {
    const isPlaced = !change.isGuessed && change.before.dress !== change.after.dress;
    if (!isPlaced) change.entries = change.entries.filter((entry) => entry !== BOX);
  }
  return changes.filter(({ facet, entries }) => facet !== "look" || entries.length);
}

/** Reads the page again. `guess` takes the blame for what nothing else explains. */
export function refresh(input?: Input, guess?: Blame): Change[] {
  const started = performance.now();
  record(observer.takeRecords());
  touchChangedFields();
  const activity = hooks.call("activity");
  activity.suspect = guess ?? activity.suspect;
  const moving = Map.groupBy(updateMotions(activity.suspect, input), (motion) => motion.target);
  const before = mirror.sight;
  mirror.sight = readPage({ touched, restyled });
  mirror.readAt = performance.now();
  const deltas = before && mirror.sight ? diff(before, mirror.sight, true) : [];
  const changes = dropKnockOnMoves(deltas.flatMap((delta) => explain(delta, moving, activity)));
  [touched, restyled, rewritten] = [new Map(), new Map(), new Map()];
  writtenAlone = new Set();
  [painter, stylist] = [undefined, undefined];
  mirror.cost = performance.now() - started;
  mirror.isDirty = false;
  return changes;
}

/** Its latest sight, if it is visible. A hidden parent is not read into, so each must be checked. */
export function sightOf(element: Element): Sight | undefined {
  const chain = ancestry(element);
  const isFolded = (inner: Element, index: number) =>
    chain[index + 1]?.matches("details:not([open])") && inner.localName !== "summary";
  const isShown = chain.every((each, index) => latest.get(each) && !isFolded(each, index));
  return isShown && element.isConnected ? (latest.get(element) ?? undefined) : undefined;
}
