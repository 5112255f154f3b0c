/** The connection to the native host. While it is open, Chrome keeps this worker awake. */

import type { Health, PolicyDecision, PolicySync } from "./messages";

const HOST_NAME = "skfiy.bridge";
const RETRY_DELAYS_MS = [100, 500, 2000, 5000];
const RESPONSE_TIMEOUT_MS = 3000;
const UNSYNCED: PolicySync = { state: "unsynced", allow: 0, ask: 0, block: 0 };

type HostMessage =
  | { type: "skfiy.host.ready"; launchOrigin: string }
  | { type: "skfiy.host.error"; message: string }
  | { type: "skfiy.host_policy.changed" }
  | { type: "skfiy.host_policy.response"; id: number; policy: PolicySync; decision: PolicyDecision }
  | { type: "skfiy.relay"; channel: number; text: string; hasMore: boolean }
  | { type: "skfiy.hang_up"; channel: number };

export const host = {
  state: "disconnected" as Health["bridge"],
  launchOrigin: null as string | null,
  policy: UNSYNCED,
  lastMessageType: null as string | null,
  lastError: null as string | null,
};

/** Handlers for the host's events, which the service worker fills in. */
export const hostHandlers = {
  onStateChange() {},
  onMessage(_channel: number, _text: string) {},
  onChannelClosed(_channel: number) {},
  onDisconnect() {},
};

let port: chrome.runtime.Port | undefined;
let failures = 0;
let lastRequestId = 0;
const pendingDecisions = new Map<number, (decision: PolicyDecision | null) => void>();
const partialMessages = new Map<number, string>();

export function connect(): void {
  if (port) return;
  let hostError = "";
  host.state = "connecting";
  port = chrome.runtime.connectNative(HOST_NAME);
  port.onMessage.addListener((message: HostMessage) => {
    if (message.type === "skfiy.host.error") hostError = message.message;
    receive(message);
  });
  port.onDisconnect.addListener(() => {
    const cause = chrome.runtime.lastError?.message ?? "The native host has exited.";
    Object.assign(host, { state: "disconnected", policy: UNSYNCED, lastError: hostError || cause });
    port = undefined;
    partialMessages.clear();
    for (const answer of pendingDecisions.values()) answer(null);
    hostHandlers.onDisconnect();
    // Once these retries are used up, the periodic alarm tries again.
    const delay = RETRY_DELAYS_MS[failures++];
    if (delay) setTimeout(connect, delay);
  });
}

export function postToHost(message: { type: string; [key: string]: unknown }): void {
  port?.postMessage(message);
}

/** Asks the native host what the policy says about an origin. Resolves to null if it cannot say. */
export function requestDecision(origin: string): Promise<PolicyDecision | null> {
  const id = ++lastRequestId;
  if (!port) return Promise.resolve(null);
  return new Promise<PolicyDecision | null>((resolve) => {
    pendingDecisions.set(id, resolve);
    setTimeout(resolve, RESPONSE_TIMEOUT_MS, null);
    postToHost({ type: "skfiy.host_policy.request", id, origin });
  }).finally(() => pendingDecisions.delete(id));
}

function receive(message: HostMessage): void {
  switch (message.type) {
    case "skfiy.relay": {
      // Chrome accepts at most 1 MB per message from a host, so long ones come in parts.
      const text = (partialMessages.get(message.channel) ?? "") + message.text;
      partialMessages.delete(message.channel);
      if (message.hasMore) partialMessages.set(message.channel, text);
      else hostHandlers.onMessage(message.channel, text);
      return;
    }
    case "skfiy.hang_up":
      hostHandlers.onChannelClosed(message.channel);
      return;
    case "skfiy.host_policy.response":
      host.policy = message.policy;
      pendingDecisions.get(message.id)?.(message.decision);
      return;
    case "skfiy.host.error":
      host.lastError = message.message;
      break;
    case "skfiy.host.ready":
      Object.assign(host, { state: "connected", launchOrigin: message.launchOrigin });
      failures = 0;
  }
  host.lastMessageType = message.type;
  hostHandlers.onStateChange();
}
