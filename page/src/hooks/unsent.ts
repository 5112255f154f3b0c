/**
 * Follows a step's calls to send through the page's own wrappers around them.
 *
 * Monitoring, sign-in and offline libraries replace `fetch` and `send`. A call that throws or
 * stalls in such a wrapper never reaches the browser, so no request would show that it was made.
 */

import { currentCause, isOwnedByStep, newCause, step } from "./cause";
import { recordLostSend } from "./errors";
import { beginWork, endWork, type Work } from "./work";
import { listen, prototypeOf } from "./wrap";

/** A function with which a page sends data. */
interface Sender {
  owner: object | undefined;
  name: string;
  /** What it sends, as an answer names it. */
  subject: string;
}

/** A call that the page has made, and that has not reached the browser. */
interface UnsentCall {
  sender: Sender;
  /** The socket or the XMLHttpRequest. */
  channel?: object;
  /** The page's function that has the call. */
  wrapper?: unknown;
  work: Work;
}

export const FETCH: Sender = { owner: globalThis, name: "fetch", subject: "a request" };
export const XHR: Sender = {
  owner: prototypeOf("XMLHttpRequest"),
  name: "send",
  subject: "a request",
};
export const SOCKET: Sender = {
  owner: prototypeOf("WebSocket"),
  name: "send",
  subject: "a message",
};

const SENDERS = [FETCH, XHR, SOCKET];

const { apply } = Reflect;
const nativeSetTimeout = setTimeout.bind(globalThis);
const unsent = new Set<UnsentCall>();
/** The calls whose wrappers are on the stack. */
const running: UnsentCall[] = [];
const followedFunctions = new WeakSet<object>();

export function isStepCode(): boolean {
  return step.serial > 0 && isOwnedByStep(currentCause() ?? newCause("unknown"));
}

/** Makes the step wait until the browser gets the call. */
export function expectSend(sender: Sender, channel?: object, wrapper?: unknown) {
  if (!isStepCode()) return undefined;
  const description = `${sender.subject} that the page has not sent`;
  const work = beginWork({ description, signature: "unsent", maxRepeats: Infinity });
  const call: UnsentCall = { sender, channel, wrapper, work };
  unsent.add(call);
  return call;
}

function endCall(call: UnsentCall): boolean {
  endWork(call.work);
  return unsent.delete(call);
}

/** Records that a call has reached the browser. */
export function recordSent(sender: Sender, channel?: object): void {
  for (const call of unsent) {
    // A wrapper that passes a new call on at once has not thereby sent one that it kept.
    const isOvertaken = running.some((each) => each !== call && each.wrapper === call.wrapper);
    const isSent = running.includes(call) || !isOvertaken;
    if (call.sender === sender && call.channel === channel && isSent) endCall(call);
  }
}

/** Ends the calls of requests that a wrapper has answered by itself. */
export function endAnsweredCalls(): void {
  for (const call of unsent) {
    if (call.sender === XHR && (call.channel as XMLHttpRequest).readyState !== 1) endCall(call);
  }
}

function followCall(sender: Sender, wrapper: () => unknown, self: object, args: unknown[]) {
  const isBeacon = sender === FETCH && (args[1] as RequestInit | undefined)?.mode === "no-cors";
  const call = !isBeacon && expectSend(sender, sender === FETCH ? undefined : self, wrapper);
  if (!call) return apply(wrapper, self, args);
  const fail = (error: unknown) => {
    if (sender === XHR) recordSent(XHR, self);
    endCall(call);
    if (isOwnedByStep(call.work.cause)) recordLostSend(error);
  };
  running.push(call);
  try {
    const result = apply(wrapper, self, args) as Promise<unknown> | undefined;
    if (sender !== FETCH || !unsent.has(call)) return result;
    if (typeof result?.then !== "function") endCall(call);
    else
      result.then(
        () => endCall(call),
        (error) => unsent.has(call) && fail(error),
      );
    return result;
  } catch (error) {
    fail(error);
    throw error;
  } finally {
    running.pop();
  }
}

function followed(sender: Sender, wrapper: unknown): unknown {
  if (typeof wrapper !== "function" || followedFunctions.has(wrapper)) return wrapper;
  const proxy = new Proxy(wrapper as () => unknown, {
    apply: (target, self, args) => followCall(sender, target, self, args),
  });
  followedFunctions.add(proxy);
  return proxy;
}

/** Before a step, drops the calls of earlier steps and follows the wrappers that are new. */
export function followWrappers(): void {
  unsent.forEach(endCall);
  for (const sender of SENDERS) {
    const { owner = {}, name } = sender;
    const { value } = Object.getOwnPropertyDescriptor(owner, name) ?? {};
    if (value) Reflect.set(owner, name, followed(sender, value));
  }
}

/** Must be called after the browser's own functions have been wrapped. */
export function hookUnsent(): void {
  // A client often keeps its own reference to `fetch`, so a wrapper is followed as soon as it is set.
  let current: unknown = fetch;
  for (const { owner = {}, name } of SENDERS) followedFunctions.add(Reflect.get(owner, name));
  Reflect.defineProperty(globalThis, "fetch", {
    get: () => current,
    set(wrapper) {
      if (this === globalThis) current = followed(FETCH, wrapper);
      else Reflect.set({}, "fetch", wrapper, this);
    },
  });
  // Nothing that a page reports while it unloads arrives, so this looks as soon as it starts to leave.
  listen(window, "beforeunload", () => nativeSetTimeout(reportAbandonedCalls));
}

function reportAbandonedCalls(): void {
  for (const { sender, work } of unsent) {
    if (isOwnedByStep(work.cause))
      recordLostSend(`The page left without sending ${sender.subject}`);
  }
}
