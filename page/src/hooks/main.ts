/** Runs in the page's own world before its scripts, and in workers, to follow causes. */

import { HANDSHAKE, HELLO, Link } from "../shared/link";
import type { ToHooks, ToReader } from "../shared/protocol";
import {
  arm,
  blame,
  currentCause,
  freshCause,
  hasRun,
  isStepsOwn,
  LONGEST_TIMER,
  linger,
  now,
  otherRanAt,
  retire,
  step,
  takeActivity,
} from "./cause";
import { limitConsole } from "./console";
import { hookErrors } from "./errors";
import { hookInputs } from "./inputs";
import { hookMessages } from "./messages";
import { hookRequests } from "./requests";
import { hookSignals } from "./signals";
import { hookTimers } from "./timers";
import { hookWithholding } from "./withholding";
import { beginStep, whenWorkEnds, workload } from "./work";
import { listen } from "./wrap";

const served: ToHooks = {
  arm(gesture, number) {
    beginStep();
    arm(gesture, number);
  },
  rest() {
    step.armed = false;
  },
  focusing: () => linger(freshCause("focus")),
  blame: () => blame(currentCause()),
  activity: takeActivity,
  hasRun,
  otherRanAt: () => otherRanAt,
  workload: () => workload(),
};

// Not `once`, which is used up by an event that a waiting pop-up does not deliver.
let hasMet = false;

function meetReader(event: Event): void {
  if (hasMet) {
    retire();
    return;
  }
  hasMet = true;
  event.preventDefault();
  const link = new Link<ToReader>((event as FocusEvent).relatedTarget as Node, "hooks", served);
  whenWorkEnds(() => link.call("workEnded"));
  hookSignals(link);
  hookErrors(link);
}

/** A worker has no input events: its share of a step is the one-off work begun since. */
function serveWorker(): void {
  const later = setTimeout.bind(globalThis);
  const value = async (age: number) => {
    const since = now() - age;
    // Lets the messages that are queued be handled first.
    await new Promise((resume) => later(resume, 4));
    return workload(
      (work) => work.since >= since && !work.cause.loop && work.delay <= LONGEST_TIMER,
    ).firm;
  };
  Object.defineProperty(globalThis, Symbol.for("skfiy.work"), { value });
}

if (typeof window === "object") {
  hookInputs();
  hookWithholding(() => isStepsOwn(currentCause() ?? freshCause("unknown")));
  listen(window, HANDSHAKE, meetReader);
  dispatchEvent(new Event(HELLO));
} else {
  serveWorker();
}
hookTimers();
hookRequests();
hookMessages();
limitConsole();
