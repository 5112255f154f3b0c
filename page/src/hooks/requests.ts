/** Carries causes through requests, and through the platform's other slow calls. */

import {
  type Cause,
  currentCause,
  during,
  freshCause,
  isStepsOwn,
  loaders,
  marked,
  now,
  skfiyBeacon,
  skfiyBlocking,
  step,
} from "./cause";
import { noteFailure } from "./errors";
import { HOP_PATIENCE } from "./timers";
import { begin, causeAfter, end, follow, type Plan, REQUEST, STREAM, type Work } from "./work";
import { listen, onAccess, onCreated, prototypeOf, wrap } from "./wrap";

const BODY_READERS = ["json", "text", "blob", "arrayBuffer", "bytes", "formData"];
const SLOW_CALLS: Record<string, string[]> = {
  Response: BODY_READERS,
  Blob: BODY_READERS,
  SubtleCrypto: ["digest", "encrypt", "decrypt", "sign", "verify", "deriveBits", "deriveKey"],
  Clipboard: ["read", "readText", "write", "writeText"],
  Cache: ["match", "put", "add", "addAll", "delete"],
  HTMLImageElement: ["decode"],
};
const CALLS_WITH_EVENTS: Record<string, string[]> = {
  FileReader: ["readAsText", "readAsDataURL", "readAsArrayBuffer"],
  IDBFactory: ["open", "deleteDatabase"],
  IDBDatabase: ["transaction"],
};
const LAST_EVENTS = ["loadend", "success", "complete", "abort", "error"];
const EVENTS = ["readystatechange", "progress", "load", "timeout", "upgradeneeded", ...LAST_EVENTS];

const outstanding = new WeakMap<EventTarget, Work>();
const opened = new WeakMap<XMLHttpRequest, Plan>();
const synchronous = new WeakSet<XMLHttpRequest>();

export function noteSending(): Cause {
  const cause = currentCause() ?? freshCause("unknown");
  if (isStepsOwn(cause)) step.sent = true;
  if (isStepsOwn(cause) && step.serial && !cause.loop) step.lastSent = now();
  return cause;
}

function requestPlan(address: unknown): Plan {
  const url = address instanceof Request ? address.url : String(address);
  // Long numbers are time stamps, which would make each round of a poll look new.
  return { what: REQUEST, signature: url.replace(/\d{8,}/g, ""), patience: 3 };
}

/** Only on elements do capturing listeners run first, so this must be added before the page's. */
function listenForProgress(target: EventTarget): void {
  const onEvent = (event: Event) => {
    const latest = outstanding.get(target);
    if (!latest) return;
    if (event.type === "timeout")
      noteFailure(new DOMException("The request timed out", "TimeoutError"), latest.cause);
    during(event, causeAfter(latest));
    if (event.target === target && LAST_EVENTS.includes(event.type)) end(latest);
  };
  for (const type of EVENTS) listen(target, type, onEvent, { capture: true });
}

function followEvents(target: EventTarget, work: Work): void {
  end(outstanding.get(target));
  outstanding.set(target, work);
}

/** The browser itself waits for these loads, so only their causes are kept. */
function followLoad(element: Element): void {
  const cause = currentCause();
  const isListening = loaders.has(element);
  if (!cause) return;
  loaders.set(element, cause);
  if (isListening) return;
  const onEvent = (event: Event) => during(event, loaders.get(element) as Cause);
  for (const type of ["load", "error"]) listen(element, type, onEvent, { capture: true });
}

export function hookRequests(): void {
  for (const owner of ["HTMLImageElement", "HTMLScriptElement"])
    onAccess(prototypeOf(owner), "src", "set", followLoad);
  wrap(globalThis, "fetch", (proceed, [address, options]) => {
    // The page cannot read the answer to such a request, so it is a beacon.
    if ((options as RequestInit | undefined)?.mode === "no-cors")
      return follow({ ...requestPlan(address), isBeacon: true }, () => skfiyBeacon(proceed));
    noteSending();
    return follow(requestPlan(address), proceed);
  });
  wrap(prototypeOf("Navigator"), "sendBeacon", (proceed) =>
    marked(currentCause() ?? freshCause("unknown"), proceed),
  );
  for (const name of ["XMLHttpRequest", "FileReader"]) onCreated(name, listenForProgress);
  wrap<XMLHttpRequest>(prototypeOf("XMLHttpRequest"), "open", (proceed, args, request) => {
    end(outstanding.get(request));
    opened.set(request, requestPlan(args[1]));
    if (args.length > 2 && !args[2] && typeof window === "object") synchronous.add(request);
    else synchronous.delete(request);
    return proceed();
  });
  wrap<XMLHttpRequest>(prototypeOf("XMLHttpRequest"), "send", (proceed, _, request) => {
    const plan = opened.get(request);
    if (!plan) return proceed();
    const work = begin(plan);
    followEvents(request, work);
    try {
      return marked(
        noteSending(),
        synchronous.has(request) ? () => skfiyBlocking(proceed) : proceed,
      );
    } catch (error) {
      end(work);
      throw error;
    }
  });
  wrap(prototypeOf("ReadableStreamDefaultReader"), "read", (proceed) =>
    follow({ what: STREAM, signature: "stream", patience: 0 }, proceed),
  );

  const planFor = (owner: string, name: string) => ({
    what: `${owner}.${name}()`,
    signature: name,
    patience: HOP_PATIENCE,
  });
  for (const [owner, names] of Object.entries(SLOW_CALLS)) {
    for (const name of names) {
      wrap(prototypeOf(owner), name, (proceed) => follow(planFor(owner, name), proceed));
    }
  }
  for (const [owner, names] of Object.entries(CALLS_WITH_EVENTS)) {
    for (const name of names) {
      wrap<EventTarget>(prototypeOf(owner), name, (proceed, _, self) => {
        const result = proceed() as EventTarget | undefined;
        if (result) listenForProgress(result);
        followEvents(result ?? self, begin(planFor(owner, name)));
        return result;
      });
    }
  }
}
