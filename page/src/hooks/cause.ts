/** Why the code that is running now runs. */

import { type Activity, type Blame, type Gesture, isOwn, type Phase } from "../shared/protocol";

export const now = performance.now.bind(performance);
export const LONGEST_TIMER = 2000;
/** How many chained promises a cause outlives its callback by. */
const MICROTASK_HOPS = 200;
/** How long before a step a hover's timer may have asked for a tooltip that is drawn in it. */
const TOOLTIP_DELAY = 400;
/** How long a toast may take to leave, or a smooth scroll to end. */
const ANIMATING = 1500;
const ANSWERING = 2500;
const NO_STEP = -1;
const MOST_STEPS = 1000;
const OWN_PHASES: Phase[] = ["input", "press", "reply", "unknown"];
const microtask = queueMicrotask.bind(globalThis);

export interface Loop {
  id: number;
  since: number;
  /** The kinds of work that it has started so far. */
  seen: Set<string>;
}

export interface Cause {
  step: number;
  phase: Phase;
  /** How often each kind of work occurs among its ancestors. */
  lineage: ReadonlyMap<string, number>;
  loop?: Loop;
  period: number;
  /** It began with a message that may not be an answer. This is the step then under way. */
  pushed?: number;
  /** That message came from a worker or a window, which need no request to answer. */
  isLocal?: boolean;
  /** The step whose code ran while this waited in a scheduler's queue. */
  sharedWith?: number;
  isDelegated?: boolean;
  followsAnswer?: boolean;
}

function startOfStep(gesture: Gesture, since: number) {
  return {
    armed: true,
    since,
    gesture,
    /** Whether it has sent anything that a server or a worker could answer. */
    sent: false,
    usedWorker: false,
    hasScrolled: false,
    hasPolled: false,
    listener: "none" as "own" | "delegated" | "none",
    message: "none" as "none" | "unanswered" | "answered",
    lastRan: since,
    /** When the work of a listener for any input last ran. */
    lastIncidental: 0,
    errors: 0,
    lastFirm: since,
    lastReply: -Infinity,
    stoppedLoops: [] as number[],
  };
}

/** The step under way. Loading the page is step 0. `lastSent` may be an earlier step's. */
export const step = { serial: 0, lastSent: -Infinity, ...startOfStep("other", 0) };

interface Dispatch {
  event: Event;
  cause: Cause;
  /** The cause of the listeners on the whole page, until one asks about the event's aim. */
  ofPage?: Cause;
}

let running: Cause | undefined;
let lingering: Cause | undefined;
let dispatching: Dispatch | undefined;
let hopsLeft = 0;
export let otherRanAt = 0;
let lastHover = -Infinity;
let lastExpiry = -Infinity;
let lastScroll: { cause: Cause; at: number } | undefined;
let suspects: { step?: Blame; other?: Blame } = {};

/** By each step's serial, the browser's number for it. */
const numbers = new Map<number, number>();

export function arm(gesture: Gesture, number: number): void {
  Object.assign(step, startOfStep(gesture, now()));
  step.serial += 1;
  numbers.set(step.serial, number);
  numbers.delete(step.serial - MOST_STEPS);
  // Chromium never ends the phase of a `beforeunload`, and a pop-up's window outlives one.
  dispatching = undefined;
  suspects = {};
}

export function freshCause(phase: Phase, ofStep = step.armed): Cause {
  return { step: ofStep ? step.serial : NO_STEP, phase, lineage: new Map(), period: 0 };
}

export function disown(cause: Cause): Cause {
  return { ...cause, step: NO_STEP };
}

export function asPushed(cause: Cause): Cause {
  return { ...cause, pushed: step.serial };
}

export function isWholePage(target: EventTarget | null): boolean {
  return [window, document, document.documentElement, document.body].includes(target as never);
}

export function currentCause(): Cause | undefined {
  if (dispatching?.event.eventPhase === Event.NONE) dispatching = undefined;
  if (running ?? lingering) return running ?? lingering;
  const { event, cause, ofPage } = dispatching ?? {};
  if (event && ofPage && isWholePage(event.currentTarget)) return ofPage;
  // A script that is added to the page runs in a task of its own.
  return cause ?? loaders.get(globalThis.document?.currentScript as Element);
}

/** Who asked for each script and image. */
export const loaders = new WeakMap<Element, Cause>();

/** A listener has read where the event went, or its key. That holds until its microtasks end. */
export function noteInterest(event: Event): void {
  const dispatch = dispatching;
  if (event !== dispatch?.event || !dispatch.ofPage || currentCause() !== dispatch.ofPage) return;
  if (step.listener === "none") step.listener = "delegated";
  linger({ ...dispatch.cause, isDelegated: true });
}

function isOfStep(cause: Cause): boolean {
  return step.armed && cause.step === step.serial;
}

/** Whether the step waits for it. */
export function isSteps(cause: Cause): boolean {
  return isOfStep(cause) && cause.phase !== "hover" && cause.phase !== "any-input";
}

/** Whether the step answers for it, as for a request that fails. */
export function isStepsOwn(cause: Cause): boolean {
  const isPrelude = cause.phase === "leaving" || cause.phase === "focus";
  return isSteps(cause) && (!isPrelude || cause.sharedWith === step.serial);
}

export function blame(cause: Cause | undefined): Blame {
  if (!cause) return { origin: "unknown" };
  const { phase, loop, period, pushed, isDelegated, followsAnswer } = cause;
  const isShared = cause.sharedWith === step.serial;
  if (phase === "hover" || (isOfStep(cause) && step.serial))
    return {
      origin: phase,
      isShared: isShared && !isOwn({ origin: phase }),
      isDelegated,
      followsAnswer,
    };
  if (pushed === step.serial || (pushed !== undefined && !loop))
    return { origin: cause.isLocal ? "unknown" : "push" };
  if (!loop) return { origin: "earlier", isShared };
  const origin = followsAnswer ? "poll" : "loop";
  return { origin, loop: loop.id, period, isShared, isNewLoop: loop.since >= step.since };
}

export function takeActivity(): Activity {
  const { step: own, other } = suspects;
  suspects = {};
  // Asked during an event, whose listeners have yet to run.
  const current = dispatching?.event.eventPhase ? dispatching.cause : currentCause();
  if (current) noteRunning(current);
  const isScrolling = lastScroll && !step.hasScrolled && now() < lastScroll.at + ANIMATING;
  return {
    suspect: (own && other ? undefined : (own ?? other)) ?? { origin: "unknown" },
    scroller: isScrolling ? blame(lastScroll?.cause) : undefined,
    ownRanAt: step.lastRan,
    otherRanAt,
    followsHover: lastHover > (step.armed ? step.since : now()) - TOOLTIP_DELAY,
    followsExpiry: now() < lastExpiry + ANIMATING,
    followsRequest: now() < step.lastSent + ANSWERING,
  };
}

export function noteTimer(cause: Cause, delay: number): void {
  if (delay > LONGEST_TIMER && !cause.loop && !isSteps(cause)) lastExpiry = now();
}

export function noteScroll(): void {
  const cause = currentCause() ?? freshCause("unknown");
  if (isStepsOwn(cause) && step.serial) step.hasScrolled = true;
  else lastScroll = { cause, at: now() };
}

export function hasRun(): boolean {
  return Boolean(suspects.step ?? suspects.other);
}

function noteRunning(cause: Cause): void {
  if (cause.phase === "hover") {
    if (cause.lineage.size) lastHover = now();
  } else if (isOfStep(cause) && step.serial) {
    const found = blame(cause);
    if (!suspects.step || !isOwn(suspects.step)) suspects.step = found;
    if (isOwn(found) && !cause.loop) step.lastRan = now();
    if (cause.phase === "any-input") step.lastIncidental = now();
  } else {
    if (!suspects.other?.loop) suspects.other = blame(cause);
    otherRanAt = now();
  }
}

/** Holds for all of the event's listeners, and for the microtasks that follow each. */
export function during(event: Event, cause: Cause, ofPage?: Cause): void {
  if (currentCause()) return;
  dispatching = { event, cause, ofPage };
  // If a script dispatches it, the microtasks come only after the event.
  linger(cause);
}

/** Holds through the microtasks that are about to run, so that it survives `await`. */
export function linger(cause: Cause): void {
  noteRunning(cause);
  if (!lingering) microtask(hop);
  lingering = cause;
  hopsLeft = MICROTASK_HOPS;
}

function hop(): void {
  if (--hopsLeft > 0) microtask(hop);
  else lingering = undefined;
}

export function under<T>(cause: Cause, callback: () => T): T {
  const outer = running;
  running = cause;
  try {
    return marked(cause, callback);
  } finally {
    running = outer;
    linger(cause);
  }
}

let isRetired = false;

/** A later run has brought its own hooks to this page, and only those know its steps. */
export function retire(): void {
  isRetired = true;
}

/** Puts a named frame on the stack, by which DevTools events are told from the step's own. */
export function marked<T>(cause: Cause, callback: () => T): T {
  if (isRetired || (isStepsOwn(cause) && (step.serial || !cause.loop))) return callback();
  const isIncidental = isOfStep(cause) && cause.phase !== "hover" && step.serial > 0;
  if (isIncidental) return skfiyIncidental(callback);
  const number = OWN_PHASES.includes(cause.phase) && numbers.get(cause.step);
  if (!number) return skfiyBackground(callback);
  // A DELETE that a step sends late, as when the time to undo has run out, is still that step's.
  const name = `skfiyAfterStep${number}`;
  return skfiyBackground({ [name]: () => callback() }[name] as () => T);
}

export function skfiyBeacon<T>(callback: () => T): T {
  return callback();
}

export function skfiyBlocking<T>(callback: () => T): T {
  return callback();
}

function skfiyIncidental<T>(callback: () => T): T {
  return callback();
}

function skfiyBackground<T>(callback: () => T): T {
  return callback();
}
