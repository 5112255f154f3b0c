/** Tracks pending asynchronous work (timers, requests, messages), and detects loops in it. */

import { isOwn, type Workload } from "../shared/protocol";
import {
  asPushed,
  attributeCause,
  type Cause,
  currentCause,
  isAwaitedByStep,
  isOwnedByStep,
  type Loop,
  MAX_TIMER_MS,
  newCause,
  now,
  runWithStackMarker,
  setMicrotaskCause,
  step,
  withoutStep,
} from "./cause";
import { recordRequestFailure } from "./errors";

/** A timer with a longer delay is a separate event, and leaves its parent's loop. */
const MAX_CONTINUATION_DELAY_MS = 100;
const MAX_LOAD_TIMER_MS = 500;
/** A longer timer is a timeout or a reminder, and not a control's delayed effect. */
const MAX_LATE_TIMER_MS = 30_000;
/** A reply on a socket may arrive as several messages, with pauses up to this long. */
const REPLY_PAUSE_MS = 250;
/** A request that has been open this long is taken for a long poll. */
const LONG_POLL_MS = 1000;
const MAX_SHARED_HELPER_CALLS = 3;
const MAX_ANCESTORS = 16;
const MAX_SIGNATURES = 500;

/** Describes a piece of asynchronous work that is about to start. */
export interface WorkSpec {
  description: string;
  /** Identifies the work. It is the same in every round of a loop. */
  signature: string;
  delay?: number;
  /** How often the signature may recur in one chain of work before the chain counts as a loop. */
  maxRepeats: number;
  isBeacon?: boolean;
  /** No step waits for the work. What follows it keeps its cause, so that a DELETE is still held. */
  isIgnored?: boolean;
  isWrite?: boolean;
}

/** A pending timer, request or message. */
export interface Work {
  description: string;
  signature: string;
  cause: Cause;
  delay: number;
  /** The work repeats or may never end, so it cannot keep a step from settling. */
  isOpenEnded: boolean;
  startedAt: number;
  /** For a repeating timer, the work of a step that waits for its next round. */
  nextRound?: Work;
}

export const REQUEST = "a request";
export const REPLY = "a reply";
export const STREAM = "a stream";
export const MESSAGE = "a message";
const sockets = new Set<WebSocket | EventSource>();
const pending = new Set<Work>();
/** The signatures of loops that the page started without any step. */
const backgroundLoops = new Set<string>();
/** The signatures of zero-delay callbacks queued by inputs or page load, as schedulers' are. */
const schedulerSignatures = new Set<string>();
/** The URL paths of requests that were already being long-polled before a step. */
const longPolls = new Set<string>();
let loopCount = 0;
let workEndedListener = () => {};

export function onWorkEnded(listener: () => void): void {
  workEndedListener = listener;
}

/** Registers new pending work under the current cause. */
export function beginWork(spec: WorkSpec): Work {
  const { description, signature, delay = 0, maxRepeats, isWrite } = spec;
  const parent = currentCause() ?? newCause("unknown");
  const count = (parent.ancestorCounts.get(signature) ?? 0) + 1;
  const isOpenEnded = count > maxRepeats || Boolean(parent.loop?.signatures.has(signature));
  const ancestorCounts = new Map([...parent.ancestorCounts].slice(-MAX_ANCESTORS)).set(
    signature,
    count,
  );
  let cause: Cause = { ...parent, ancestorCounts, lastDelay: delay || parent.lastDelay };
  parent.loop?.signatures.add(signature);
  if (isOpenEnded) {
    cause.loop ??= newLoop(ancestorCounts);
    cause.period = Math.max(parent.period, delay);
    // A click that restarts the page's polling must not be credited with all later rounds.
    if (!isAwaitedByStep(cause) || !step.serial) rememberSignature(backgroundLoops, signature);
    else if (resumesBackgroundLoop(signature, count, !delay || delay === parent.lastDelay))
      cause = withoutStep(cause);
  } else if (delay > MAX_CONTINUATION_DELAY_MS) {
    cause = { ...cause, loop: undefined, period: 0 };
  }
  // A framework may renew its long poll in the same task as it handles the step's response.
  if (description === REQUEST && parent.followsAnswer && longPolls.has(pathOf(signature)))
    cause = asPushed(withoutStep(cause));
  if (isWrite && count > 1 && isQueuedBehindBlur(parent)) cause.phase = "reply";
  if (description === REQUEST && cause.loop && isOwnedByStep(cause)) step.hasPolled = true;
  if (!delay && (parent.phase === "input" || !parent.step))
    rememberSignature(schedulerSignatures, signature);
  const work = { description, signature, cause, delay, isOpenEnded, startedAt: now() };
  if (!spec.isIgnored) pending.add(work);
  return work;
}

/**
 * Whether a repeated write may carry the step's input. Some frameworks send every event to one
 * address, one at a time, so a click waits for the answer to the blur before it.
 */
function isQueuedBehindBlur(cause: Cause): boolean {
  const isFocusChange = isAwaitedByStep(cause) && !isOwnedByStep(cause);
  return isFocusChange && Boolean(cause.followsAnswer) && step.listener !== "none" && !step.hasSent;
}

export function findWork(test: (work: Work) => boolean): Work | undefined {
  return [...pending].find(test);
}

function resumesBackgroundLoop(signature: string, count: number, hasSameDelay: boolean): boolean {
  // Timers with different delays may only share a helper, such as `sleep` or `debounce`.
  const repeats = count > (hasSameDelay ? 1 : MAX_SHARED_HELPER_CALLS);
  return backgroundLoops.has(signature) && (repeats || step.stoppedSignatures.has(signature));
}

function pathOf(url: string): string {
  return url.split("?")[0] as string;
}

/** Before a step, drops the replies that earlier steps still await and records the long polls. */
export function reviewPendingWork(): void {
  for (const work of pending) {
    const { description, signature, cause, startedAt } = work;
    if (description === REPLY) pending.delete(work);
    if (description === REQUEST && cause.followsAnswer && startedAt < now() - LONG_POLL_MS)
      rememberSignature(longPolls, pathOf(signature));
  }
}

function newLoop(lineage: Cause["ancestorCounts"]): Loop {
  return { id: ++loopCount, startedAt: now(), signatures: new Set(lineage.keys()) };
}

function rememberSignature(known: Set<string>, signature: string): void {
  if (known.size < MAX_SIGNATURES) known.add(signature);
}

export function endWork(work: Work | undefined): void {
  if (!work || !pending.delete(work) || !isAwaitedByStep(work.cause)) return;
  if (!work.cause.loop && work.delay <= MAX_TIMER_MS) step.workEndedAt = now();
  workEndedListener();
}

export function cancelWork(work: Work | undefined): void {
  const canceller = currentCause();
  const isByStep = canceller && isOwn(attributeCause(canceller));
  if (isByStep && work?.cause.loop && !isAwaitedByStep(work.cause)) {
    step.stoppedLoops.push(work.cause.loop.id);
    step.stoppedSignatures.add(work.signature);
  }
  endWork(work?.nextRound);
  endWork(work);
}

/** Starts work that ends with a promise, and passes its cause on to the code that awaits it. */
export function trackPromise(spec: WorkSpec, start: (cause: Cause) => unknown): unknown {
  const work = beginWork(spec);
  const finish = () => {
    endWork(work);
    setMicrotaskCause(causeAfter(work));
  };
  try {
    return (runWithStackMarker(work.cause, () => start(work.cause)) as Promise<unknown>).then(
      (value) => {
        finish();
        return value;
      },
      (error) => {
        if (work.description === REQUEST)
          recordRequestFailure(error, spec.isBeacon || spec.isIgnored ? undefined : work.cause);
        finish();
        throw error;
      },
    );
  } catch (error) {
    endWork(work);
    throw error;
  }
}

/** Whether the work is a stream or an older long poll, on which a server may answer the step. */
function isLongLivedRequest({ description, cause, startedAt }: Work): boolean {
  if (description === STREAM) return true;
  if (description !== REQUEST || startedAt >= step.since) return false;
  return Boolean(cause.loop ?? cause.followsAnswer) || startedAt < step.since - LONG_POLL_MS;
}

/** Returns the cause of the code that continues once this work has ended. */
export function causeAfter(work: Work): Cause {
  const { description, cause } = work;
  if (description !== STREAM && description !== REQUEST) return cause;
  const couldAnswer = step.isArmed && step.serial > 0 && step.hasSent && !isAwaitedByStep(cause);
  const answered = { ...cause, followsAnswer: true, pushedInStep: undefined };
  const isFollowUp = cause.pushedInStep === step.serial;
  return couldAnswer && (isLongLivedRequest(work) || isFollowUp) ? asPushed(answered) : answered;
}

function forgetClosedSockets(): void {
  for (const socket of sockets) if (socket.readyState > socket.OPEN) sockets.delete(socket);
}

export function addSocket(socket: WebSocket | EventSource): void {
  forgetClosedSockets();
  sockets.add(socket);
}

function isConnected(all: Work[]): boolean {
  forgetClosedSockets();
  return sockets.size > 0 || all.some(isLongLivedRequest);
}

/** Whether this is an already queued scheduler task that will also render the step's update. */
function mayRenderStep({ description, signature, cause, delay, startedAt }: Work): boolean {
  if (!step.serial || startedAt > step.ownRanAt || cause.phase === "any-input") return false;
  if (description === MESSAGE) return startedAt > step.ownRanAt - MAX_TIMER_MS;
  return (
    !delay && isAwaitedByStep(cause) && !isOwnedByStep(cause) && schedulerSignatures.has(signature)
  );
}

/** Returns the cause under which a queued task runs. */
export function causeOfTask(work: Work): Cause {
  const { nextRound } = work;
  work.nextRound = undefined;
  endWork(nextRound);
  if (nextRound && isAwaitedByStep(nextRound.cause)) {
    // Only the timer's own renewal counts as a repeat, and not what once started it.
    const ancestorCounts = new Map([[work.signature, 1]]);
    return { ...nextRound.cause, phase: "reply", ancestorCounts, lastDelay: work.delay };
  }
  const isShared = mayRenderStep(work) && (step.listener !== "none" || step.gesture !== "click");
  return isShared ? { ...work.cause, sharedWithStep: step.serial } : work.cause;
}

/** Describes the step's long timers and polls, which matter only while it has no result. */
function lateWork(all: Work[]): string[] {
  const own = all.filter(({ cause }) => isOwn(attributeCause(cause)));
  const timers = own.filter(({ delay }) => delay > MAX_TIMER_MS && delay <= MAX_LATE_TIMER_MS);
  const isPolling = step.hasPolled && own.some(({ cause }) => cause.loop);
  return [...timers.map(({ description }) => description), ...(isPolling ? ["a poll"] : [])];
}

/** Summarizes the pending work, from which Python decides whether the step has settled. */
export function workload(isIncluded: (work: Work) => boolean = isAwaited): Workload {
  const all = [...pending];
  const own = all.filter(isIncluded);
  const loops = all.filter((work) => work.cause.loop && !isAwaitedByStep(work.cause));
  const isWithinGracePeriod = now() < step.workEndedAt + MAX_TIMER_MS;
  const isDue = ({ delay, startedAt }: Work) =>
    delay > 0 && delay <= MAX_TIMER_MS && startedAt < step.ownRanAt;
  return {
    firm: own.filter((work) => !work.isOpenEnded).map((work) => work.description),
    late: lateWork(all),
    loose:
      isWithinGracePeriod &&
      (own.some((work) => work.isOpenEnded) ||
        all.some(mayRenderStep) ||
        now() < step.repliedAt + REPLY_PAUSE_MS),
    loopDue: now() < step.ownRanAt + MAX_TIMER_MS && loops.some(isDue),
    hasIncidentalTimer: all.some(
      ({ cause, delay, isOpenEnded }) =>
        attributeCause(cause).origin === "any-input" &&
        !isOpenEnded &&
        delay > 0 &&
        delay <= MAX_TIMER_MS,
    ),
    isConnected: isConnected(all),
    liveLoops: [...new Set(all.flatMap((work) => work.cause.loop?.id ?? []))],
    stoppedLoops: step.stoppedLoops,
    usedWorker: step.usedWorker,
    listener: step.listener,
    message: step.message,
  };
}

function isAwaited({ cause, delay }: Work): boolean {
  if (step.serial) return isAwaitedByStep(cause) && delay <= MAX_TIMER_MS;
  return isAwaitedByStep(cause) && !cause.loop && delay <= MAX_LOAD_TIMER_MS;
}
