/** Why the code that is running now runs. */

import {
  type Activity,
  type Attribution,
  type Gesture,
  isOwn,
  type Phase,
} from "../shared/protocol";

export const now = performance.now.bind(performance);
export const MAX_TIMER_MS = 2000;
/** How many chained promises a cause outlives its callback by. */
const MICROTASK_HOPS = 200;
/** How long before a step a hover's timer may have asked for a tooltip that is drawn in it. */
const TOOLTIP_DELAY_MS = 400;
/** How long a toast may take to leave, or a smooth scroll to end. */
const ANIMATION_WINDOW_MS = 1500;
const RESPONSE_WINDOW_MS = 2500;
const NO_STEP = -1;
const MAX_STEP_NUMBERS = 1000;
const OWN_PHASES: Phase[] = ["input", "press", "reply", "unknown"];
const microtask = queueMicrotask.bind(globalThis);

export interface Loop {
  id: number;
  startedAt: number;
  /** The kinds of work that it has started so far. */
  signatures: Set<string>;
}

export interface Cause {
  step: number;
  phase: Phase;
  /** How often each kind of work occurs among its ancestors. */
  ancestorCounts: ReadonlyMap<string, number>;
  loop?: Loop;
  period: number;
  /** It began with a message that may not be an answer. This is the step then under way. */
  pushedInStep?: number;
  /** That message came from a worker or a window, which need no request to answer. */
  isLocal?: boolean;
  /** The step whose code ran while this waited in a scheduler's queue. */
  sharedWithStep?: number;
  isDelegated?: boolean;
  followsAnswer?: boolean;
}

function initialStepState(gesture: Gesture, since: number) {
  return {
    isArmed: true,
    since,
    gesture,
    /** Whether it has sent anything that a server or a worker could answer. */
    hasSent: false,
    usedWorker: false,
    hasScrolled: false,
    hasPolled: false,
    listener: "none" as "own" | "delegated" | "none",
    message: "none" as "none" | "unanswered" | "answered",
    ownRanAt: since,
    /** When the work of a listener for any input last ran. */
    anyInputRanAt: 0,
    errorCount: 0,
    workEndedAt: since,
    repliedAt: -Infinity,
    stoppedLoops: [] as number[],
  };
}

/** The step under way. Loading the page is step 0. `lastSent` may be an earlier step's. */
export const step = { serial: 0, sentAt: -Infinity, ...initialStepState("other", 0) };

interface EventDispatch {
  event: Event;
  cause: Cause;
  /** The cause of the listeners on the whole page, until one asks about the event's aim. */
  pageListenerCause?: Cause;
}

let runningCause: Cause | undefined;
let microtaskCause: Cause | undefined;
let currentDispatch: EventDispatch | undefined;
let hopsLeft = 0;
export let otherRanAt = 0;
let hoverTimerRanAt = -Infinity;
let longTimerRanAt = -Infinity;
let lastScroll: { cause: Cause; at: number } | undefined;
let suspects: { step?: Attribution; other?: Attribution } = {};

/** By each step's serial, the browser's number for it. */
const stepNumbers = new Map<number, number>();

export function arm(gesture: Gesture, number: number): void {
  Object.assign(step, initialStepState(gesture, now()));
  step.serial += 1;
  stepNumbers.set(step.serial, number);
  stepNumbers.delete(step.serial - MAX_STEP_NUMBERS);
  // Chromium never ends the phase of a `beforeunload`, and a pop-up's window outlives one.
  currentDispatch = undefined;
  suspects = {};
}

export function newCause(phase: Phase, isInStep = step.isArmed): Cause {
  return { step: isInStep ? step.serial : NO_STEP, phase, ancestorCounts: new Map(), period: 0 };
}

export function withoutStep(cause: Cause): Cause {
  return { ...cause, step: NO_STEP };
}

export function asPushed(cause: Cause): Cause {
  return { ...cause, pushedInStep: step.serial };
}

export function isPageRoot(target: EventTarget | null): boolean {
  return [window, document, document.documentElement, document.body].includes(target as never);
}

export function currentCause(): Cause | undefined {
  if (currentDispatch?.event.eventPhase === Event.NONE) currentDispatch = undefined;
  if (runningCause ?? microtaskCause) return runningCause ?? microtaskCause;
  const { event, cause, pageListenerCause } = currentDispatch ?? {};
  if (event && pageListenerCause && isPageRoot(event.currentTarget)) return pageListenerCause;
  // A script that is added to the page runs in a task of its own.
  return cause ?? loadCauses.get(globalThis.document?.currentScript as Element);
}

/** Who asked for each script and image. */
export const loadCauses = new WeakMap<Element, Cause>();

/** A listener has read where the event went, or its key. That holds until its microtasks end. */
export function recordEventInspection(event: Event): void {
  const dispatch = currentDispatch;
  if (
    event !== dispatch?.event ||
    !dispatch.pageListenerCause ||
    currentCause() !== dispatch.pageListenerCause
  )
    return;
  if (step.listener === "none") step.listener = "delegated";
  setMicrotaskCause({ ...dispatch.cause, isDelegated: true });
}

function isInCurrentStep(cause: Cause): boolean {
  return step.isArmed && cause.step === step.serial;
}

/** Whether the step waits for it. */
export function isAwaitedByStep(cause: Cause): boolean {
  return isInCurrentStep(cause) && cause.phase !== "hover" && cause.phase !== "any-input";
}

/** Whether the step answers for it, as for a request that fails. */
export function isOwnedByStep(cause: Cause): boolean {
  const isFocusChange = cause.phase === "leaving" || cause.phase === "focus";
  return isAwaitedByStep(cause) && (!isFocusChange || cause.sharedWithStep === step.serial);
}

export function attributeCause(cause: Cause | undefined): Attribution {
  if (!cause) return { origin: "unknown" };
  const { phase, loop, period, pushedInStep, isDelegated, followsAnswer } = cause;
  const isShared = cause.sharedWithStep === step.serial;
  if (phase === "hover" || (isInCurrentStep(cause) && step.serial))
    return {
      origin: phase,
      isShared: isShared && !isOwn({ origin: phase }),
      isDelegated,
      followsAnswer,
    };
  if (pushedInStep === step.serial || (pushedInStep !== undefined && !loop))
    return { origin: cause.isLocal ? "unknown" : "push" };
  if (!loop) return { origin: "earlier", isShared };
  const origin = followsAnswer ? "poll" : "loop";
  return { origin, loop: loop.id, period, isShared, isNewLoop: loop.startedAt >= step.since };
}

export function takeActivity(): Activity {
  const { step: own, other } = suspects;
  suspects = {};
  // Asked during an event, whose listeners have yet to run.
  const current = currentDispatch?.event.eventPhase ? currentDispatch.cause : currentCause();
  if (current) recordRunning(current);
  const isScrolling =
    lastScroll && !step.hasScrolled && now() < lastScroll.at + ANIMATION_WINDOW_MS;
  return {
    suspect: (own && other ? undefined : (own ?? other)) ?? { origin: "unknown" },
    scroller: isScrolling ? attributeCause(lastScroll?.cause) : undefined,
    ownRanAt: step.ownRanAt,
    otherRanAt,
    followsHover: hoverTimerRanAt > (step.isArmed ? step.since : now()) - TOOLTIP_DELAY_MS,
    followsExpiry: now() < longTimerRanAt + ANIMATION_WINDOW_MS,
    followsRequest: now() < step.sentAt + RESPONSE_WINDOW_MS,
  };
}

export function recordTimerFired(cause: Cause, delay: number): void {
  if (delay > MAX_TIMER_MS && !cause.loop && !isAwaitedByStep(cause)) longTimerRanAt = now();
}

export function recordScroll(): void {
  const cause = currentCause() ?? newCause("unknown");
  if (isOwnedByStep(cause) && step.serial) step.hasScrolled = true;
  else lastScroll = { cause, at: now() };
}

export function hasRun(): boolean {
  return Boolean(suspects.step ?? suspects.other);
}

function recordRunning(cause: Cause): void {
  if (cause.phase === "hover") {
    if (cause.ancestorCounts.size) hoverTimerRanAt = now();
  } else if (isInCurrentStep(cause) && step.serial) {
    const attribution = attributeCause(cause);
    if (!suspects.step || !isOwn(suspects.step)) suspects.step = attribution;
    if (isOwn(attribution) && !cause.loop) step.ownRanAt = now();
    if (cause.phase === "any-input") step.anyInputRanAt = now();
  } else {
    if (!suspects.other?.loop) suspects.other = attributeCause(cause);
    otherRanAt = now();
  }
}

/** Holds for all of the event's listeners, and for the microtasks that follow each. */
export function setEventCause(event: Event, cause: Cause, pageListenerCause?: Cause): void {
  if (currentCause()) return;
  currentDispatch = { event, cause, pageListenerCause };
  // If a script dispatches it, the microtasks come only after the event.
  setMicrotaskCause(cause);
}

/** Holds through the microtasks that are about to run, so that it survives `await`. */
export function setMicrotaskCause(cause: Cause): void {
  recordRunning(cause);
  if (!microtaskCause) microtask(countDownMicrotasks);
  microtaskCause = cause;
  hopsLeft = MICROTASK_HOPS;
}

function countDownMicrotasks(): void {
  if (--hopsLeft > 0) microtask(countDownMicrotasks);
  else microtaskCause = undefined;
}

export function runWithCause<T>(cause: Cause, callback: () => T): T {
  const outer = runningCause;
  runningCause = cause;
  try {
    return runWithStackMarker(cause, callback);
  } finally {
    runningCause = outer;
    setMicrotaskCause(cause);
  }
}

let isSuperseded = false;

/** A later run has brought its own hooks to this page, and only those know its steps. */
export function markSuperseded(): void {
  isSuperseded = true;
}

/** Puts a named frame on the stack, by which DevTools events are told from the step's own. */
export function runWithStackMarker<T>(cause: Cause, callback: () => T): T {
  if (isSuperseded || (isOwnedByStep(cause) && (step.serial || !cause.loop))) return callback();
  const isIncidental = isInCurrentStep(cause) && cause.phase !== "hover" && step.serial > 0;
  if (isIncidental) return skfiyIncidental(callback);
  const number = OWN_PHASES.includes(cause.phase) && stepNumbers.get(cause.step);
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
