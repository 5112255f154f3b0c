/** Reports errors thrown by a step's own code, and rate-limits the page's console. */

import type { Link } from "../shared/link";
import type { ToReader } from "../shared/protocol";
import {
  type Cause,
  currentCause,
  isOwnedByStep,
  newCause,
  now,
  otherRanAt,
  runWithStackMarker,
  step,
} from "./cause";
import { listen, wrap } from "./wrap";

/** The browser reports a rejection in a later task, so other code may run in between. */
const REJECTION_DELAY_MS = 50;
const MAX_BACKGROUND_ERRORS = 200;
const MAX_ERRORS_PER_STEP = 20;
const MAX_ERROR_LENGTH = 20_000;
/** Errors with these names mean that the page cancelled something on purpose. */
const CANCELLATION_NAME = /abort|cancel/i;
const STACK_TRACE = /^\w*Error: .*\n\s+at /;
const MAX_MESSAGES_PER_SECOND = 200;

/** The messages of errors that the page has thrown outside any step's code. */
const backgroundErrors = new Set<string>();
/** The errors of failed beacons, and of failed requests that the step did not send. */
const unrelatedRejections = new WeakSet<object>();
let reader: Link<ToReader> | undefined;

export function hookErrors(link: Link<ToReader>): void {
  reader = link;
  listen(window, "error", (event) => {
    // The browser's own warnings, such as a ResizeObserver's, have no error object.
    const { error, message } = event as ErrorEvent;
    if (error || message === "Script error.")
      recordError(error ?? message, isOwnCode(currentCause()), false);
  });
  listen(window, "unhandledrejection", (event) => {
    const { reason } = event as PromiseRejectionEvent;
    recordError(reason, isRejectionFromStep(reason), false);
  });
  // Frameworks catch what a handler throws, and log the error or its stack trace.
  for (const level of ["error", "warn", "log"]) {
    wrap(console, level, (proceed, args) => {
      const thrown = args.find(level === "error" ? isError : isProgrammingError);
      if (thrown) recordError(thrown, isOwnCode(currentCause()), true);
      return proceed();
    });
  }
}

function errorText(thrown: unknown): string {
  try {
    return (String(thrown).split("\n    at ")[0] as string).slice(0, MAX_ERROR_LENGTH);
  } catch {
    return "an error with no text";
  }
}

function isError(value: unknown): boolean {
  return (
    value instanceof Error || (typeof value === "string" && STACK_TRACE.test(value.slice(0, 2000)))
  );
}

function isProgrammingError(value: unknown): boolean {
  return value instanceof TypeError || value instanceof ReferenceError;
}

function isOwnCode(cause: Cause | undefined): boolean {
  if (!cause || !step.serial || !isOwnedByStep(cause)) return false;
  return cause.phase !== "unknown" || cause.sharedWithStep === step.serial;
}

function recordError(thrown: unknown, isFromStep: boolean, wasCaught: boolean): void {
  if (CANCELLATION_NAME.test((thrown as Error | undefined)?.name ?? "")) return;
  if (unrelatedRejections.has(thrown as object)) return;
  if (!isFromStep) {
    if (backgroundErrors.size < MAX_BACKGROUND_ERRORS) backgroundErrors.add(errorText(thrown));
  } else if (step.errorCount++ < MAX_ERRORS_PER_STEP) {
    reader?.call("threw", errorText(thrown), wasCaught);
  }
}

/** Records a failed request. `cause` is undefined for a beacon. */
export function recordRequestFailure(error: Error, cause: Cause | undefined): void {
  if (!isOwnCode(cause)) unrelatedRejections.add(Object(error));
  // DevTools reports a request that timed out as merely cancelled.
  else if (error?.name === "TimeoutError") recordError(error, true, true);
}

/** Fails the step, whose request or message did not leave the page, even if the page hides that. */
export function recordLostSend(error: unknown): void {
  recordError(error, true, false);
}

function isRejectionFromStep(reason: unknown): boolean {
  const wasHandled = step.listener !== "none" || step.gesture !== "click";
  const ranLast =
    step.ownRanAt > otherRanAt - REJECTION_DELAY_MS && step.ownRanAt >= step.anyInputRanAt;
  return (
    step.isArmed &&
    step.serial > 0 &&
    wasHandled &&
    ranLast &&
    !backgroundErrors.has(errorText(reason))
  );
}

/** Stops a page that floods its console from saturating the connection to the browser. */
export function rateLimitConsole(): void {
  const warn = console.warn.bind(console);
  // Each level has its own limit, so that a flood of logs cannot hide an error.
  for (const level of ["log", "info", "debug", "warn", "error", "table", "dir", "trace"]) {
    let windowStart = 0;
    let count = 0;
    wrap(console, level, (proceed) => {
      if (now() - windowStart > 1000) windowStart = now();
      count = 0;
      count += 1;
      if (count === MAX_MESSAGES_PER_SECOND + 1) {
        warn(
          `skfiy: console.${level} is flooded, and is cut to ${MAX_MESSAGES_PER_SECOND} a second`,
        );
      }
      if (count <= MAX_MESSAGES_PER_SECOND)
        runWithStackMarker(currentCause() ?? newCause("unknown"), proceed);
    });
  }
}
