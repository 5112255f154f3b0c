/**
 * Tracks the cause of the code that is running: which step, and which phase of it, scheduled it.
 *
 * A cause starts at an input event and is inherited by timers, requests and promise chains.
 */

import {
  type Activity,
  type Attribution,
  type Gesture,
  isOwn,
  type Phase,
} from "../shared/protocol";

export const now = performance.now.bind(performance);
/** The longest timer that a step waits for before it settles. */
export const MAX_TIMER_MS = 2000;
/** How many chained promises inherit a cause after its callback has returned. */
const MICROTASK_HOPS = 200;
/** A hover timer that ran this long before a step may still draw its tooltip during the step. */
const TOOLTIP_DELAY_MS = 400;
/** How long a toast may take to fade out, or a smooth scroll to finish. */
const ANIMATION_WINDOW_MS = 1500;
/** How long after a request its response may still be changing the page. */
const RESPONSE_WINDOW_MS = 2500;
const NO_STEP = -1;
const MAX_STEP_NUMBERS = 1000;
const OWN_PHASES: Phase[] = ["input", "press", "reply", "unknown"];
const microtask = queueMicrotask.bind(globalThis);

/** A chain of work that keeps rescheduling itself, such as an interval or a poll. */
export interface Loop {
  id: number;
  startedAt: number;
  /** The signatures of the work that the loop has started so far. */
  signatures: Set<string>;
}

/** The step and phase that some code descends from, and how it got there. */
export interface Cause {
  step: number;
  phase: Phase;
  /** How often each work signature occurs in the chain of work that led here. */
  ancestorCounts: ReadonlyMap<string, number>;
  loop?: Loop;
  period: number;
  /** The delay of the latest timer in the chain. */
  lastDelay?: number;
  /** Set if the chain began with a message that may be unsolicited: the step when it arrived. */
  pushedInStep?: number;
  /** The pushed message came from a worker or a window, which can reply without a request. */
  isLocal?: boolean;
  /** The step whose code ran while this task waited in a scheduler's queue. */
  sharedWithStep?: number;
  isDelegated?: boolean;
  followsAnswer?: boolean;
}

function initialStepState(gesture: Gesture, since: number) {
  return {
    isArmed: true,
    since,
    gesture,
    /** Whether the step has sent anything that a server or a worker could answer. */
    hasSent: false,
    usedWorker: false,
    /** Whether the step is Tab or a click on no control, whose purpose is to leave a field. */
    meansToLeave: false,
    hasScrolled: false,
    hasPolled: false,
    listener: "none" as "own" | "delegated" | "none",
    message: "none" as "none" | "unanswered" | "answered",
    ownRanAt: since,
    /** When work started by a page-wide listener for any input last ran. */
    anyInputRanAt: 0,
    errorCount: 0,
    workEndedAt: since,
    repliedAt: -Infinity,
    stoppedLoops: [] as number[],
    /** The signatures of the timers by whose cancelling the step stopped those loops. */
    stoppedSignatures: new Set<string>(),
  };
}

/** The state of the current step. Page load is step 0. `sentAt` carries over between steps. */
export const step = { serial: 0, sentAt: -Infinity, ...initialStepState("other", 0) };

interface EventDispatch {
  event: Event;
  cause: Cause;
  /** The cause for page-wide listeners, until one of them reads the event's target or key. */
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

/** Maps each step's serial in this document to its number across the whole browser. */
const stepNumbers = new Map<number, number>();

/** Starts a new step. */
export function arm(gesture: Gesture, number: number): void {
  Object.assign(step, initialStepState(gesture, now()));
  step.serial += 1;
  stepNumbers.set(step.serial, number);
  stepNumbers.delete(step.serial - MAX_STEP_NUMBERS);
  // Chromium never resets the phase of a `beforeunload` event, and a pop-up's window outlives one.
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
  // A script that is added to the page runs in a separate task.
  return cause ?? loadCauses.get(globalThis.document?.currentScript as Element);
}

/** The cause that requested each script and image. */
export const loadCauses = new WeakMap<Element, Cause>();

/** Records that a listener read the event's target or key, which makes it a delegated handler. */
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

/** Whether the step waits for work with this cause before it settles. */
export function isAwaitedByStep(cause: Cause): boolean {
  return isInCurrentStep(cause) && cause.phase !== "hover" && cause.phase !== "any-input";
}

/** Whether the step is responsible for work with this cause, such as a request that fails. */
export function isOwnedByStep(cause: Cause): boolean {
  const isIncidental = cause.phase === "focus" || (cause.phase === "leaving" && !step.meansToLeave);
  return isAwaitedByStep(cause) && (!isIncidental || cause.sharedWithStep === step.serial);
}

/** Describes a cause relative to the current step, in the form that the reader needs. */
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

/** Returns what has run since the last call, and clears the list of suspects. */
export function takeActivity(): Activity {
  const { step: own, other } = suspects;
  suspects = {};
  // This may be called during an event, before the page's listeners have run.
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

/** Sets the cause for all of an event's listeners, and for the microtasks that follow each. */
export function setEventCause(event: Event, cause: Cause, pageListenerCause?: Cause): void {
  if (currentCause()) return;
  currentDispatch = { event, cause, pageListenerCause };
  // When a script dispatches the event, its microtasks run only after the dispatch has ended.
  setMicrotaskCause(cause);
}

/** Sets the cause for the microtasks that are about to run, so that it survives `await`. */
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

/** Turns off stack markers, because a later run has injected newer hooks that know its steps. */
export function markSuperseded(): void {
  isSuperseded = true;
}

/**
 * Runs the callback under a named stack frame, unless it is the step's own code. Python looks for
 * these names in DevTools stack traces to attribute requests and console messages.
 */
export function runWithStackMarker<T>(cause: Cause, callback: () => T): T {
  if (isSuperseded || (isOwnedByStep(cause) && (step.serial || !cause.loop))) return callback();
  const isIncidental = isInCurrentStep(cause) && cause.phase !== "hover" && step.serial > 0;
  if (isIncidental) return skfiyIncidental(callback);
  const number = OWN_PHASES.includes(cause.phase) && stepNumbers.get(cause.step);
  if (!number) return skfiyBackground(callback);
  // A request that a step sends late, such as a DELETE after an undo period, still belongs to it.
  const name = `skfiyAfterStep${number}`;
  return skfiyBackground({ [name]: () => callback() }[name] as () => T);
}

/** A stack marker for a request whose response the page cannot read. */
export function skfiyBeacon<T>(callback: () => T): T {
  return callback();
}

/** A stack marker for a synchronous request, which blocks the page. */
export function skfiyBlocking<T>(callback: () => T): T {
  return callback();
}

/** A stack marker for code that the step triggered but is not responsible for. */
function skfiyIncidental<T>(callback: () => T): T {
  return callback();
}

/** A stack marker for code that the current step did not trigger. */
function skfiyBackground<T>(callback: () => T): T {
  return callback();
}
