/** The reader's end of the link to the hooks. */

import { HANDSHAKE, HELLO, Link } from "../shared/link";
import type { ToHooks, ToReader } from "../shared/protocol";
import { addShadow } from "./dom";

const node = new Comment();

/** Other modules fill in what they want to hear of. */
export const heard: ToReader = {
  shadow: () => addShadow(node.parentNode as ShadowRoot),
  painted() {},
  copied() {},
  threw() {},
  workEnded() {},
};

let hasMet = false;
let armedAt = 0;

/** A sandbox may forbid the page's scripts, and the hooks with them. No work is then under way. */
const withoutScripts: ToHooks = {
  arm() {
    armedAt = performance.now();
  },
  rest() {},
  focusing() {},
  blame: () => ({ origin: "unknown" }),
  activity: () => ({
    suspect: { origin: "unknown" },
    ...{ ownRanAt: armedAt, otherRanAt: 0 },
    ...{ followsHover: false, followsExpiry: false, followsRequest: false },
  }),
  hasRun: () => false,
  otherRanAt: () => 0,
  workload: () => ({
    ...{ firm: [], late: [], liveLoops: [], stoppedLoops: [] },
    ...{ loose: false, loopDue: false, hasIncidentalTimer: false },
    ...{ isConnected: false, usedWorker: false, listener: "none", message: "none" },
  }),
};

const link = new Link<ToHooks>(node, "reader", heard);

export const hooks: Pick<Link<ToHooks>, "node" | "call"> = {
  node,
  call: (method, ...args) =>
    hasMet ? link.call(method, ...args) : Reflect.apply(withoutScripts[method], undefined, args),
};

/** Says whether the hooks have answered, now or before. */
export function meetHooks(): boolean {
  hasMet ||= !dispatchEvent(new FocusEvent(HANDSHAKE, { relatedTarget: node, cancelable: true }));
  return hasMet;
}

if (!meetHooks()) addEventListener(HELLO, meetHooks);
