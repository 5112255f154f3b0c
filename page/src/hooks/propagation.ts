/**
 * Wraps timers, requests and message channels, so that their callbacks inherit the caller's cause.
 */

import { runTimer } from "./autosave";
import {
  asPushed,
  type Cause,
  currentCause,
  isOwnedByStep,
  loadCauses,
  newCause,
  now,
  recordTimerFired,
  runWithCause,
  runWithStackMarker,
  setEventCause,
  skfiyBeacon,
  skfiyBlocking,
  step,
} from "./cause";
import { recordLostSend, recordRequestFailure } from "./errors";
import { isIgnoredRequest } from "./settings";
import { expectSend, FETCH, isStepCode, recordSent, SOCKET, XHR } from "./unsent";
import { withholdMessage, withholdWorkerMessage } from "./withholding";
import {
  addSocket,
  beginWork,
  cancelWork,
  causeAfter,
  causeOfTask,
  endWork,
  MESSAGE,
  REPLY,
  REQUEST,
  STREAM,
  trackPromise,
  type Work,
  type WorkSpec,
} from "./work";
import { listen, onAccess, onConstruct, prototypeOf, wrap } from "./wrap";

/** Schedulers yield through many zero-delay tasks in a row without being loops. */
const MAX_TASK_REPEATS = 30;
const MAX_FRAME_REPEATS = 3;
/** A shorter timer only yields to the browser. */
const MIN_TIMER_MS = 10;
const BODY_READERS = ["json", "text", "blob", "arrayBuffer", "bytes", "formData"];
const PROMISE_APIS: Record<string, string[]> = {
  Response: BODY_READERS,
  Request: BODY_READERS,
  Blob: BODY_READERS,
  SubtleCrypto: `digest encrypt decrypt sign verify deriveBits deriveKey generateKey importKey
    exportKey wrapKey unwrapKey`.split(/\s+/),
  CookieStore: ["get", "getAll", "set", "delete"],
  CacheStorage: ["open", "match", "delete"],
  Clipboard: ["read", "readText", "write", "writeText"],
  Cache: ["match", "put", "add", "addAll", "delete"],
  HTMLImageElement: ["decode"],
};
const EVENT_APIS: Record<string, string[]> = {
  FileReader: ["readAsText", "readAsDataURL", "readAsArrayBuffer"],
  IDBFactory: ["open", "deleteDatabase"],
  IDBDatabase: ["transaction"],
};
const FINAL_EVENTS = ["loadend", "success", "complete", "abort", "error"];
const PROGRESS_EVENTS = [
  "readystatechange",
  "progress",
  "load",
  "timeout",
  "upgradeneeded",
  ...FINAL_EVENTS,
];
/** If a channel has been silent this long, a message during a step counts as the step's reply. */
const SILENCE_MS = 3000;
const MAX_UNDELIVERED_MESSAGES = 1000;

const { apply } = Reflect;
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

/** Identifies a callback by its source, which stays the same in every round of a loop. */
function signatureOf(callback: unknown): string {
  const source: string = sourceOf(callback);
  return `${source.length} ${source.slice(0, 100)}`;
}

/** Wraps a function such as `setTimeout`, so that each callback is tracked as work. */
function hookScheduler(
  name: string,
  workById: Map<unknown, Work>,
  specForDelay: (delay: number) => Omit<WorkSpec, "signature">,
): void {
  wrap(globalThis, name, (proceed, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return proceed();
    const delay = typeof args[1] === "object" ? 0 : Number(args[1]) || 0;
    // Under Zone.js or a monitoring library, all callbacks have the source of one wrapper.
    const signature = `${name} ${delay < MIN_TIMER_MS} ${signatureOf(callback)}`;
    const work = beginWork({ ...specForDelay(delay), signature });
    args[0] = function (this: unknown, ...callbackArgs: unknown[]) {
      if (name === "setInterval") {
        work.startedAt = now();
      } else {
        workById.delete(id);
        endWork(work);
        recordTimerFired(work.cause, delay);
      }
      const run = () => apply(callback, this, callbackArgs);
      return runWithCause(causeOfTask(work), () => runTimer(work, run));
    };
    const id = proceed();
    workById.set(id, work);
    return id;
  });
}

function hookCanceller(name: string, workById: Map<unknown, Work>): void {
  wrap(globalThis, name, (proceed, [id]) => {
    cancelWork(workById.get(id));
    workById.delete(id);
    return proceed();
  });
}

export function hookTimers(): void {
  const timers = new Map();
  const frames = new Map();
  const idleCallbacks = new Map();
  hookScheduler("setTimeout", timers, (delay) => ({
    description: `a ${delay} ms timer`,
    delay,
    maxRepeats: delay < MIN_TIMER_MS ? MAX_TASK_REPEATS : 1,
  }));
  hookScheduler("setInterval", timers, (delay) => ({
    description: "an interval",
    delay,
    maxRepeats: 0,
  }));
  hookScheduler("requestAnimationFrame", frames, () => ({
    description: "a frame",
    maxRepeats: MAX_FRAME_REPEATS,
  }));
  hookScheduler("requestIdleCallback", idleCallbacks, () => ({
    description: "an idle callback",
    maxRepeats: MAX_FRAME_REPEATS,
  }));
  hookCanceller("clearTimeout", timers);
  hookCanceller("clearInterval", timers);
  hookCanceller("cancelAnimationFrame", frames);
  hookCanceller("cancelIdleCallback", idleCallbacks);

  for (const name of ["postTask", "yield"]) {
    wrap(prototypeOf("Scheduler"), name, (proceed, args) => {
      const delay = Number((args[1] as { delay?: number } | undefined)?.delay) || 0;
      const callback = args[0];
      const spec = {
        description: "a task",
        signature: name,
        delay,
        maxRepeats: delay ? 1 : MAX_TASK_REPEATS,
      };
      return trackPromise(spec, (cause) => {
        if (typeof callback === "function") args[0] = () => runWithCause(cause, () => callback());
        return proceed();
      });
    });
  }
  // Routers update the page in a view transition, and clients take a lock to read their token.
  hookDeferredCall("Document", "startViewTransition");
  hookDeferredCall("LockManager", "request", { mayNeverRun: true });
}

/** Wraps a method that calls its last argument in a later task. */
function hookDeferredCall(owner: string, name: string, { mayNeverRun = false } = {}): void {
  wrap(prototypeOf(owner), name, (proceed, args) => {
    const last = args.at(-1) as { update?: unknown } | undefined;
    const callback = typeof last === "function" ? last : last?.update;
    if (typeof callback !== "function") return proceed();
    const run = (...values: unknown[]) => {
      endWork(work);
      return runWithCause(work.cause, () => callback(...values));
    };
    args[args.length - 1] = callback === last ? run : { ...last, update: run };
    const result = proceed();
    const description = `${owner}.${name}()`;
    const work = beginWork({ description, signature: name, maxRepeats: MAX_TASK_REPEATS });
    work.isOpenEnded ||= mayNeverRun;
    return result;
  });
}

const workByTarget = new WeakMap<EventTarget, Work>();
const openedRequests = new WeakMap<XMLHttpRequest, WorkSpec>();
const synchronousRequests = new WeakSet<XMLHttpRequest>();

/** Records that the running code is sending a request or a message, and returns its cause. */
function recordSend(cause = currentCause() ?? newCause("unknown")): Cause {
  if (!isOwnedByStep(cause)) return cause;
  step.hasSent = true;
  if (step.serial && !cause.loop) step.sentAt = now();
  // The field that it leaves is what handles a click on no control.
  if (cause.phase === "leaving" && step.listener === "none") step.listener = "delegated";
  return cause;
}

function requestSpec(address: unknown, method?: unknown): WorkSpec {
  const isWrite = !/^(get|head)$/i.test(String(method ?? (address as Request)?.method ?? "GET"));
  const url = address instanceof Request ? address.url : String(address);
  // Long numbers are timestamps, which would make each round of a poll look like new work.
  return {
    description: REQUEST,
    signature: url.replace(/\d{8,}/g, ""),
    maxRepeats: 3,
    isWrite,
    isIgnored: isIgnoredRequest(url),
  };
}

/** Must be called before the page adds its listeners: capturing ones run first only on elements. */
function listenForProgress(target: EventTarget): void {
  const onEvent = (event: Event) => {
    const work = workByTarget.get(target);
    if (!work) return;
    if (event.type === "timeout")
      recordRequestFailure(new DOMException("The request timed out", "TimeoutError"), work.cause);
    setEventCause(event, causeAfter(work));
    if (event.target === target && FINAL_EVENTS.includes(event.type)) endWork(work);
  };
  for (const type of PROGRESS_EVENTS) listen(target, type, onEvent, { capture: true });
}

function trackUntilFinalEvent(target: EventTarget, work: Work): void {
  endWork(workByTarget.get(target));
  workByTarget.set(target, work);
}

/**
 * Remembers only the cause of a script or image load, since the browser itself waits for it.
 */
function trackLoad(element: Element): void {
  const cause = currentCause();
  const isListening = loadCauses.has(element);
  if (!cause) return;
  loadCauses.set(element, cause);
  if (isListening) return;
  const onEvent = (event: Event) => setEventCause(event, loadCauses.get(element) as Cause);
  for (const type of ["load", "error"]) listen(element, type, onEvent, { capture: true });
}

export function hookRequests(): void {
  for (const owner of ["HTMLImageElement", "HTMLScriptElement"])
    onAccess(prototypeOf(owner), "src", "set", trackLoad);
  wrap(globalThis, "fetch", (proceed, [address, options]) => {
    recordSent(FETCH);
    const { mode, method } = (options ?? {}) as RequestInit;
    const spec = requestSpec(address, method);
    // The page cannot read the response to a no-cors request, so it counts as a beacon.
    if (mode === "no-cors")
      return trackPromise({ ...spec, isBeacon: true }, () => skfiyBeacon(proceed));
    return trackPromise(spec, (cause) => {
      recordSend(cause.phase === "reply" ? cause : undefined);
      return proceed();
    });
  });
  wrap(prototypeOf("Navigator"), "sendBeacon", (proceed) =>
    runWithStackMarker(currentCause() ?? newCause("unknown"), proceed),
  );
  for (const name of ["XMLHttpRequest", "FileReader"]) onConstruct(name, listenForProgress);
  wrap<XMLHttpRequest>(prototypeOf("XMLHttpRequest"), "open", (proceed, args, request) => {
    endWork(workByTarget.get(request));
    const spec = requestSpec(args[1], args[0]);
    openedRequests.set(request, spec);
    if (args.length > 2 && !args[2] && typeof window === "object") synchronousRequests.add(request);
    else synchronousRequests.delete(request);
    const result = proceed();
    recordSent(XHR, request);
    // Feature tests open a GET that they never mean to send.
    if (spec.isWrite) expectSend(XHR, request);
    return result;
  });
  wrap<XMLHttpRequest>(prototypeOf("XMLHttpRequest"), "send", (proceed, _, request) => {
    const spec = openedRequests.get(request);
    recordSent(XHR, request);
    if (!spec) return proceed();
    const work = beginWork(spec);
    trackUntilFinalEvent(request, work);
    try {
      return runWithStackMarker(
        recordSend(work.cause.phase === "reply" ? work.cause : undefined),
        synchronousRequests.has(request) ? () => skfiyBlocking(proceed) : proceed,
      );
    } catch (error) {
      endWork(work);
      throw error;
    }
  });
  wrap(prototypeOf("ReadableStreamDefaultReader"), "read", (proceed) =>
    trackPromise({ description: STREAM, signature: "stream", maxRepeats: 0 }, proceed),
  );

  const specFor = (owner: string, name: string) => ({
    description: `${owner}.${name}()`,
    signature: name,
    maxRepeats: MAX_TASK_REPEATS,
  });
  for (const [owner, names] of Object.entries(PROMISE_APIS)) {
    for (const name of names) {
      wrap(prototypeOf(owner), name, (proceed) => trackPromise(specFor(owner, name), proceed));
    }
  }
  for (const [owner, names] of Object.entries(EVENT_APIS)) {
    for (const name of names) {
      wrap<EventTarget>(prototypeOf(owner), name, (proceed, _, self) => {
        const result = proceed() as EventTarget | undefined;
        if (result) listenForProgress(result);
        trackUntilFinalEvent(result ?? self, beginWork(specFor(owner, name)));
        return result;
      });
    }
  }
}

interface ChannelState {
  openedAt: number;
  /** The other end is a server, or a worker that outlives the page and may talk to a server. */
  isRemote?: boolean;
  /** When the channel last delivered a message that could not be a reply to a step. */
  pushedAt: number;
  /** The last step that sent a message on the channel. */
  sentInStep?: number;
  pendingReply?: Work;
}

const channels = new WeakMap<EventTarget, ChannelState>();
/** For each port of an in-page MessageChannel, the messages that are in flight to its peer. */
const outboxes = new WeakMap<MessagePort, Work[]>();

/** Decides whether an incoming message is a reply to the step or an unsolicited push. */
function causeOfMessage(channel: ChannelState, isLocal: boolean): Cause {
  const hasStepSent = channel.sentInStep === step.serial;
  const couldAnswer = step.isArmed && step.serial > 0 && (hasStepSent || step.hasSent || isLocal);
  const wasSilent = channel.pushedAt < step.since - SILENCE_MS;
  if (couldAnswer && hasStepSent && channel.isRemote) {
    step.message = "answered";
    step.repliedAt = now();
  }
  if (couldAnswer && wasSilent && (hasStepSent || channel.openedAt < step.since - SILENCE_MS)) {
    endWork(channel.pendingReply);
    return newCause("reply");
  }
  if (!couldAnswer) channel.pushedAt = now();
  return asPushed({ ...newCause("unknown", false), isLocal: couldAnswer && !channel.isRemote });
}

function watchChannel(target: EventTarget, isLocal = false): ChannelState {
  const known = channels.get(target);
  if (known) return known;
  const channel: ChannelState = { openedAt: now(), pushedAt: -Infinity };
  channels.set(target, channel);
  const onMessage = (event: Event) => setEventCause(event, causeOfMessage(channel, isLocal));
  listen(target, "message", onMessage, { capture: true });
  if (target instanceof WebSocket || target instanceof EventSource) {
    addSocket(target);
    channel.isRemote = true;
  }
  if (target instanceof EventSource) {
    // The page chooses the event names of server-sent events.
    wrap(target, "addEventListener", (proceed, [type]) => {
      listen(target, String(type), onMessage, { capture: true });
      return proceed();
    });
  }
  return channel;
}

function expectReply(target: EventTarget, hasSent = true): void {
  const channel = watchChannel(target);
  if (!isOwnedByStep(recordSend())) return;
  if (hasSent && channel.isRemote) step.message = "unanswered";
  endWork(channel.pendingReply);
  channel.sentInStep = step.serial;
  channel.pendingReply = beginWork({ description: REPLY, signature: "reply", maxRepeats: 0 });
  step.usedWorker ||= !channel.isRemote;
}

function pairPorts(from: MessagePort, to: MessagePort): void {
  const outbox: Work[] = [];
  outboxes.set(from, outbox);
  const onMessage = (event: Event) => {
    const work = outbox.shift();
    endWork(work);
    setEventCause(event, work ? causeOfTask(work) : causeOfMessage(watchChannel(to), true));
  };
  listen(to, "message", onMessage, { capture: true });
}

function trackPortMessage(outbox: Work[]): void {
  const work = beginWork({ description: MESSAGE, signature: "port", maxRepeats: MAX_TASK_REPEATS });
  // The peer may be closed or in another frame by now, in which case this work never ends.
  work.isOpenEnded = true;
  outbox.push(work);
  if (outbox.length > MAX_UNDELIVERED_MESSAGES) endWork(outbox.shift());
}

/** Stops tracking transferred ports, because their messages are delivered somewhere else. */
function forgetTransferred(options: unknown[], peerPorts: WeakMap<MessagePort, MessagePort>): void {
  const lists = options.map((option) => (option as StructuredSerializeOptions)?.transfer ?? option);
  for (const port of lists.flat() as MessagePort[]) {
    const peer = peerPorts.get(port);
    if (!peer) continue;
    outboxes.get(peer)?.splice(0).forEach(endWork);
    outboxes.delete(peer);
  }
}

export function hookMessages(): void {
  const peerPorts = new WeakMap<MessagePort, MessagePort>();
  onConstruct<MessageChannel>("MessageChannel", ({ port1, port2 }) => {
    pairPorts(port1, port2);
    pairPorts(port2, port1);
    peerPorts.set(port1, port2).set(port2, port1);
  });
  wrap<MessagePort>(prototypeOf("MessagePort"), "postMessage", (proceed, args, port) => {
    if (channels.get(port)?.isRemote && withholdWorkerMessage(args[0])) return;
    const result = proceed();
    forgetTransferred(args.slice(1), peerPorts);
    const outbox = outboxes.get(port);
    if (outbox) trackPortMessage(outbox);
    else expectReply(port);
    return result;
  });
  for (const [owner, name] of [
    ["Worker", "postMessage"],
    ["WebSocket", "send"],
  ] as const) {
    wrap<EventTarget>(prototypeOf(owner), name, (proceed, args, target) => {
      if (target instanceof WebSocket) {
        recordSent(SOCKET, target);
        if (withholdMessage(target.url, args[0])) return;
        if (target.readyState > WebSocket.OPEN && isStepCode())
          recordLostSend("The page sent a message on a closed socket");
      }
      const result = proceed();
      forgetTransferred(args.slice(1), peerPorts);
      expectReply(target);
      return result;
    });
  }
  for (const name of ["Worker", "WebSocket", "EventSource"])
    onConstruct<EventTarget>(name, (target) => expectReply(target, false));
  onConstruct<SharedWorker>("SharedWorker", ({ port }) => {
    watchChannel(port).isRemote = true;
  });
  wrap(prototypeOf("ServiceWorker"), "postMessage", (proceed, args) => {
    if (withholdWorkerMessage(args[0])) return;
    const result = proceed();
    forgetTransferred(args.slice(1), peerPorts);
    watchChannel(navigator.serviceWorker).isRemote = true;
    expectReply(navigator.serviceWorker);
    return result;
  });
  onConstruct<EventTarget>("BroadcastChannel", (channel) => watchChannel(channel, true));
  if (typeof window === "object") watchChannel(window, true).openedAt = -Infinity;
}
