/** The reader's connection to the hooks, which run in the page's own world. */

import { HANDSHAKE_EVENT, HOOKS_READY_EVENT, Link } from "../shared/link";
import type { ToHooks, ToReader } from "../shared/protocol";
import { addShadowRoot } from "./dom";

const node = new Comment();

/** Handlers for calls from the hooks. Other modules replace the ones that they need. */
export const hookHandlers: ToReader = {
  shadow: () => addShadowRoot(node.parentNode as ShadowRoot),
  prompted() {},
  pdfCreated() {},
  painted() {},
  toggled() {},
  copied() {},
  signalled() {},
  threw() {},
  workEnded() {},
};

let isConnected = false;
let armedAt = 0;

/**
 * Stands in for the hooks when a sandbox forbids scripts, in which case no work is ever pending.
 */
const fallbackHooks: ToHooks = {
  arm() {
    armedAt = performance.now();
  },
  rest() {},
  closePrompt() {},
  focusing() {},
  attribution: () => ({ origin: "unknown" }),
  activity: () => ({
    suspect: { origin: "unknown" },
    ownRanAt: armedAt,
    otherRanAt: 0,
    followsHover: false,
    followsExpiry: false,
    followsRequest: false,
  }),
  hasRun: () => false,
  otherRanAt: () => 0,
  workload: () => ({
    firm: [],
    late: [],
    liveLoops: [],
    stoppedLoops: [],
    loose: false,
    loopDue: false,
    hasIncidentalTimer: false,
    isConnected: false,
    usedWorker: false,
    listener: "none",
    message: "none",
  }),
};

const link = new Link<ToHooks>(node, "reader", hookHandlers);

export const hooks: Pick<Link<ToHooks>, "node" | "call"> = {
  node,
  call(method, ...args) {
    if (!isConnected) return Reflect.apply(fallbackHooks[method], undefined, args);
    // A pop-up's first page may replace the blank one while a call of the reader is waiting.
    if (node.ownerDocument !== document && !node.parentNode) document.adoptNode(node);
    return link.call(method, ...args);
  },
};

/** Tries the handshake if it is still needed, and returns whether the hooks are connected. */
export function connectHooks(): boolean {
  isConnected ||= !dispatchEvent(
    new FocusEvent(HANDSHAKE_EVENT, { relatedTarget: node, cancelable: true }),
  );
  return isConnected;
}

if (!connectHooks()) addEventListener(HOOKS_READY_EVENT, connectHooks);
