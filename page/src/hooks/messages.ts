/** Carries causes through ports, workers, sockets and other windows. */

import { asPushed, type Cause, during, freshCause, isStepsOwn, now, step } from "./cause";
import { noteSending } from "./requests";
import { HOP_PATIENCE } from "./timers";
import { withholds, withholdsFromWorker } from "./withholding";
import { addSocket, begin, causeOfTask, end, MESSAGE, REPLY, type Work } from "./work";
import { listen, onCreated, prototypeOf, wrap } from "./wrap";

/** After so long without a message, one that comes during a step is taken for its answer. */
const SILENCE = 3000;
const MOST_UNDELIVERED = 1000;

interface Channel {
  opened: number;
  /** Its other end is a server, or a worker that outlives the page and may talk to one. */
  isRemote?: boolean;
  /** When it last brought a message that was not a step's. */
  lastPush: number;
  /** The step that last sent on it. */
  askedBy?: number;
  reply?: Work;
}

const channels = new WeakMap<EventTarget, Channel>();
/** For each port of a channel within this page, the messages on their way to the other port. */
const outboxes = new WeakMap<MessagePort, Work[]>();

function causeOfMessage(channel: Channel, isLocal: boolean): Cause {
  const wasAsked = channel.askedBy === step.serial;
  const couldAnswer = step.armed && step.serial > 0 && (wasAsked || step.sent || isLocal);
  const wasSilent = channel.lastPush < step.since - SILENCE;
  if (couldAnswer && wasAsked && channel.isRemote) {
    step.message = "answered";
    step.lastReply = now();
  }
  if (couldAnswer && wasSilent && (wasAsked || channel.opened < step.since - SILENCE)) {
    end(channel.reply);
    return freshCause("reply");
  }
  if (!couldAnswer) channel.lastPush = now();
  return asPushed({ ...freshCause("unknown", false), isLocal: couldAnswer && !channel.isRemote });
}

function watch(target: EventTarget, isLocal = false): Channel {
  const known = channels.get(target);
  if (known) return known;
  const channel: Channel = { opened: now(), lastPush: -Infinity };
  channels.set(target, channel);
  const onMessage = (event: Event) => during(event, causeOfMessage(channel, isLocal));
  listen(target, "message", onMessage, { capture: true });
  if (target instanceof WebSocket || target instanceof EventSource) {
    addSocket(target);
    channel.isRemote = true;
  }
  if (target instanceof EventSource) {
    // Server-sent events come under names of the page's choosing.
    wrap(target, "addEventListener", (proceed, [type]) => {
      listen(target, String(type), onMessage, { capture: true });
      return proceed();
    });
  }
  return channel;
}

function expectReply(target: EventTarget, hasSent = true): void {
  const channel = watch(target);
  if (!isStepsOwn(noteSending())) return;
  if (hasSent && channel.isRemote) step.message = "unanswered";
  end(channel.reply);
  channel.askedBy = step.serial;
  channel.reply = begin({ what: REPLY, signature: "reply", patience: 0 });
  step.usedWorker ||= !channel.isRemote;
}

function pair(from: MessagePort, to: MessagePort): void {
  const outbox: Work[] = [];
  outboxes.set(from, outbox);
  const onMessage = (event: Event) => {
    const work = outbox.shift();
    end(work);
    during(event, work ? causeOfTask(work) : causeOfMessage(watch(to), true));
  };
  listen(to, "message", onMessage, { capture: true });
}

function post(outbox: Work[]): void {
  const work = begin({ what: MESSAGE, signature: "port", patience: HOP_PATIENCE });
  // The other port may be closed, or in another frame by now, and then this never ends.
  work.loose = true;
  outbox.push(work);
  if (outbox.length > MOST_UNDELIVERED) end(outbox.shift());
}

/** A port that is handed on delivers elsewhere, where its messages cannot be counted off. */
function forgetTransferred(options: unknown[], twins: WeakMap<MessagePort, MessagePort>): void {
  const lists = options.map((option) => (option as StructuredSerializeOptions)?.transfer ?? option);
  for (const port of lists.flat() as MessagePort[]) {
    const twin = twins.get(port);
    if (!twin) continue;
    outboxes.get(twin)?.splice(0).forEach(end);
    outboxes.delete(twin);
  }
}

export function hookMessages(): void {
  const twins = new WeakMap<MessagePort, MessagePort>();
  onCreated<MessageChannel>("MessageChannel", ({ port1, port2 }) => {
    pair(port1, port2);
    pair(port2, port1);
    twins.set(port1, port2).set(port2, port1);
  });
  wrap<MessagePort>(prototypeOf("MessagePort"), "postMessage", (proceed, args, port) => {
    if (channels.get(port)?.isRemote && withholdsFromWorker(args[0])) return;
    const result = proceed();
    forgetTransferred(args.slice(1), twins);
    const outbox = outboxes.get(port);
    if (outbox) post(outbox);
    else expectReply(port);
    return result;
  });
  for (const [owner, name] of [
    ["Worker", "postMessage"],
    ["WebSocket", "send"],
  ] as const) {
    wrap<EventTarget>(prototypeOf(owner), name, (proceed, args, target) => {
      if (target instanceof WebSocket && withholds(target.url, args[0])) return;
      const result = proceed();
      forgetTransferred(args.slice(1), twins);
      expectReply(target);
      return result;
    });
  }
  for (const name of ["Worker", "WebSocket", "EventSource"])
    onCreated<EventTarget>(name, (target) => expectReply(target, false));
  onCreated<SharedWorker>("SharedWorker", ({ port }) => {
    watch(port).isRemote = true;
  });
  wrap(prototypeOf("ServiceWorker"), "postMessage", (proceed, args) => {
    if (withholdsFromWorker(args[0])) return;
    const result = proceed();
    forgetTransferred(args.slice(1), twins);
    watch(navigator.serviceWorker).isRemote = true;
    expectReply(navigator.serviceWorker);
    return result;
  });
  onCreated<EventTarget>("BroadcastChannel", (channel) => watch(channel, true));
  if (typeof window === "object") watch(window, true).opened = -Infinity;
}
