/** The ledger of timers, requests and messages that are under way. */

import { isOwn, type Workload } from "../shared/protocol";
import {
  asPushed,
  blame,
  type Cause,
  currentCause,
  disown,
  freshCause,
  isSteps,
  isStepsOwn,
  LONGEST_TIMER,
  type Loop,
  linger,
  marked,
  now,
  step,
} from "./cause";
import { noteFailure } from "./errors";

/** A delay that makes a timer an event of its own, and no longer a hop of its parent's. */
const PAUSE = 100;
const LONGEST_TIMER_OF_A_LOAD = 500;
/** A longer timer is a time-out or a reminder, and not the work of a control. */
const LONGEST_LATE_TIMER = 30_000;
/** An answer on a socket may come in several messages, with pauses of up to this. */
const REPLY_PAUSE = 250;
/** A request that has been open for so long is being held until the server has news. */
const LONG_POLL = 1000;
const LONGEST_LINEAGE = 16;
const MOST_REMEMBERED = 500;

export interface Plan {
  what: string;
  /** The same for each round of a loop. */
  signature: string;
  delay?: number;
  /** How often it may recur among its own descendants before it counts as a loop. */
  patience: number;
  isBeacon?: boolean;
}

export interface Work {
  what: string;
  signature: string;
  cause: Cause;
  delay: number;
  /** It repeats, or may never end, so it cannot keep a step unsettled. */
  loose: boolean;
  since: number;
}

export const REQUEST = "a request";
export const REPLY = "a reply";
export const STREAM = "a stream";
export const MESSAGE = "a message";
const sockets = new Set<WebSocket | EventSource>();
const pending = new Set<Work>();
const oldLoops = new Set<string>();
/** The callbacks that inputs or the page's load have queued with no delay, as a scheduler's is. */
const schedulers = new Set<string>();
/** The paths of the requests that the page has kept open from before a step. */
const longPolls = new Set<string>();
let loopCount = 0;
let onEnded = () => {};

export function whenWorkEnds(listener: () => void): void {
  onEnded = listener;
}

export function begin({ what, signature, delay = 0, patience }: Plan): Work {
  const parent = currentCause() ?? freshCause("unknown");
  const count = (parent.lineage.get(signature) ?? 0) + 1;
  const loose = count > patience || Boolean(parent.loop?.seen.has(signature));
  const lineage = new Map([...parent.lineage].slice(-LONGEST_LINEAGE)).set(signature, count);
  let cause: Cause = { ...parent, lineage };
  parent.loop?.seen.add(signature);
  if (loose) {
    cause.loop ??= newLoop(lineage);
    cause.period = Math.max(parent.period, delay);
    // A click that restarts the page's polling must not own it from then on.
    if (!isSteps(cause) || !step.serial) remember(oldLoops, signature);
    else if ((count > 1 || step.stoppedLoops.length) && oldLoops.has(signature))
      cause = disown(cause);
  } else if (delay > PAUSE) {
    cause = { ...cause, loop: undefined, period: 0 };
  }
  // A framework may renew its long poll in the same pass as it handles the step's own answer.
  if (what === REQUEST && parent.followsAnswer && longPolls.has(pathOf(signature)))
    cause = asPushed(disown(cause));
  if (what === REQUEST && cause.loop && isStepsOwn(cause)) step.hasPolled = true;
  if (!delay && (parent.phase === "input" || !parent.step)) remember(schedulers, signature);
  const work = { what, signature, cause, delay, loose, since: now() };
  pending.add(work);
  return work;
}

function pathOf(url: string): string {
  return url.split("?")[0] as string;
}

/** Looks at what earlier steps and the page have left under way. */
export function beginStep(): void {
  for (const work of pending) {
    const { what, signature, cause, since } = work;
    if (what === REPLY) pending.delete(work);
    if (what === REQUEST && cause.followsAnswer && since < now() - LONG_POLL)
      remember(longPolls, pathOf(signature));
  }
}

function newLoop(lineage: Cause["lineage"]): Loop {
  return { id: ++loopCount, since: now(), seen: new Set(lineage.keys()) };
}

function remember(known: Set<string>, signature: string): void {
  if (known.size < MOST_REMEMBERED) known.add(signature);
}

export function end(work: Work | undefined): void {
  if (!work || !pending.delete(work) || !isSteps(work.cause)) return;
  if (!work.cause.loop && work.delay <= LONGEST_TIMER) step.lastFirm = now();
  onEnded();
}

export function cancel(work: Work | undefined): void {
  const canceller = currentCause();
  const isByStep = canceller && isOwn(blame(canceller));
  if (isByStep && work?.cause.loop && !isSteps(work.cause)) {
    step.stoppedLoops.push(work.cause.loop.id);
  }
  end(work);
}

/** Starts work that ends with a promise, and hands its cause to whatever awaits it. */
export function follow(plan: Plan, start: (cause: Cause) => unknown): unknown {
  const work = begin(plan);
  const finish = () => {
    end(work);
    linger(causeAfter(work));
  };
  try {
    return (marked(work.cause, () => start(work.cause)) as Promise<unknown>).then(
      (value) => {
        finish();
        return value;
      },
      (error) => {
        if (work.what === REQUEST) noteFailure(error, plan.isBeacon ? undefined : work.cause);
        finish();
        throw error;
      },
    );
  } catch (error) {
    end(work);
    throw error;
  }
}

/** A server may answer the step on a stream, or in a long poll, that was open before it. */
function isOpenLine({ what, cause, since }: Work): boolean {
  if (what === STREAM) return true;
  if (what !== REQUEST || since >= step.since) return false;
  return Boolean(cause.loop ?? cause.followsAnswer) || since < step.since - LONG_POLL;
}

/** The cause of the code that goes on once this work has ended. */
export function causeAfter(work: Work): Cause {
  const { what, cause } = work;
  if (what !== STREAM && what !== REQUEST) return cause;
  const couldAnswer = step.armed && step.serial > 0 && step.sent && !isSteps(cause);
  const answered = { ...cause, followsAnswer: true, pushed: undefined };
  const isFollowUp = cause.pushed === step.serial;
  return couldAnswer && (isOpenLine(work) || isFollowUp) ? asPushed(answered) : answered;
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
  return sockets.size > 0 || all.some(isOpenLine);
}

/** A scheduler whose task is already queued draws the step's update in that one. */
function mayDrawStep({ what, signature, cause, delay, since }: Work): boolean {
  if (!step.serial || since > step.lastRan || cause.phase === "any-input") return false;
  if (what === MESSAGE) return since > step.lastRan - LONGEST_TIMER;
  return !delay && isSteps(cause) && !isStepsOwn(cause) && schedulers.has(signature);
}

/** The cause under which a queued task runs. */
export function causeOfTask(work: Work): Cause {
  const isShared = mayDrawStep(work) && (step.listener !== "none" || step.gesture !== "click");
  return isShared ? { ...work.cause, sharedWith: step.serial } : work.cause;
}

function lateWork(all: Work[]): string[] {
  const own = all.filter(({ cause }) => isOwn(blame(cause)));
  const timers = own.filter(({ delay }) => delay > LONGEST_TIMER && delay <= LONGEST_LATE_TIMER);
  const isPolling = step.hasPolled && own.some(({ cause }) => cause.loop);
  return [...timers.map(({ what }) => what), ...(isPolling ? ["a poll"] : [])];
}

export function workload(isWanted: (work: Work) => boolean = isAwaited): Workload {
  const all = [...pending];
  const own = all.filter(isWanted);
  const loops = all.filter((work) => work.cause.loop && !isSteps(work.cause));
  const isPatient = now() < step.lastFirm + LONGEST_TIMER;
  const isDue = ({ delay, since }: Work) =>
    delay > 0 && delay <= LONGEST_TIMER && since < step.lastRan;
  return {
    firm: own.filter((work) => !work.loose).map((work) => work.what),
    late: lateWork(all),
    loose:
      isPatient &&
      (own.some((work) => work.loose) ||
        all.some(mayDrawStep) ||
        now() < step.lastReply + REPLY_PAUSE),
    loopDue: now() < step.lastRan + LONGEST_TIMER && loops.some(isDue),
    hasIncidentalTimer: all.some(
      ({ cause, delay, loose }) =>
        blame(cause).origin === "any-input" && !loose && delay > 0 && delay <= LONGEST_TIMER,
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
  if (step.serial) return isSteps(cause) && delay <= LONGEST_TIMER;
  return isSteps(cause) && !cause.loop && delay <= LONGEST_TIMER_OF_A_LOAD;
}
