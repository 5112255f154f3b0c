/** Tells the reader when a step's own code throws. */

import type { Link } from "../shared/link";
import { isOwn, type ToReader } from "../shared/protocol";
import { blame, type Cause, currentCause, isStepsOwn, otherRanAt, step } from "./cause";
import { listen, wrap } from "./wrap";

/** The browser reports a rejection in a later task, and other code may run before that. */
const REPORTING = 50;
const MOST_REMEMBERED = 200;
const MOST_FOR_A_STEP = 20;
const LONGEST_TEXT = 20_000;
/** These say that the page gave up on something on purpose. */
const CANCELLED = /abort|cancel/i;
const STACK = /^\w*Error: .*\n\s+at /;

/** The texts of the errors that the page has thrown with no step's help. */
const usual = new Set<string>();
/** What beacons, and the calls of other code, were rejected with. */
const ofOthers = new WeakSet<object>();
let reader: Link<ToReader> | undefined;

function textOf(thrown: unknown): string {
  try {
    return (String(thrown).split("\n    at ")[0] as string).slice(0, LONGEST_TEXT);
  } catch {
    return "an error with no text";
  }
}

function isError(value: unknown): boolean {
  return value instanceof Error || (typeof value === "string" && STACK.test(value.slice(0, 2000)));
}

function isFaultInCode(value: unknown): boolean {
  return value instanceof TypeError || value instanceof ReferenceError;
}

function isOwnCode(cause: Cause | undefined): boolean {
  if (!cause || !step.serial || !isStepsOwn(cause)) return false;
  return isOwn(blame(cause)) || cause.sharedWith === step.serial;
}

function tell(thrown: unknown, isOfStep: boolean, wasCaught: boolean): void {
  if (CANCELLED.test((thrown as Error | undefined)?.name ?? "")) return;
  if (ofOthers.has(thrown as object)) return;
  if (!isOfStep) {
    if (usual.size < MOST_REMEMBERED) usual.add(textOf(thrown));
  } else if (step.errors++ < MOST_FOR_A_STEP) {
    reader?.call("threw", textOf(thrown), wasCaught);
  }
}

/** A request has failed. Without a cause it was a beacon. */
export function noteFailure(error: Error, cause: Cause | undefined): void {
  if (!isOwnCode(cause)) ofOthers.add(Object(error));
  // The browser says of a request that timed out only that it was cancelled.
  else if (error?.name === "TimeoutError") tell(error, true, true);
}

function isRejectionOfStep(reason: unknown): boolean {
  const isHeard = step.listener !== "none" || step.gesture !== "click";
  const ranLast = step.lastRan > otherRanAt - REPORTING && step.lastRan >= step.lastIncidental;
  return step.armed && step.serial > 0 && isHeard && ranLast && !usual.has(textOf(reason));
}

export function hookErrors(link: Link<ToReader>): void {
  reader = link;
  listen(window, "error", (event) => {
    // The browser's own notices, such as a ResizeObserver's, come without an error.
    const { error, message } = event as ErrorEvent;
    if (error || message === "Script error.")
      tell(error ?? message, isOwnCode(currentCause()), false);
  });
  listen(window, "unhandledrejection", (event) => {
    const { reason } = event as PromiseRejectionEvent;
    tell(reason, isRejectionOfStep(reason), false);
  });
  // Frameworks catch what a handler throws, and log it or its stack.
  for (const level of ["error", "warn", "log"]) {
    wrap(console, level, (proceed, args) => {
      const thrown = args.find(level === "error" ? isError : isFaultInCode);
      if (thrown) tell(thrown, isOwnCode(currentCause()), true);
      return proceed();
    });
  }
}
