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

export const hooks = new Link<ToHooks>(node, "reader", heard);

let hasMet = false;

/** Says whether the hooks have answered, now or before. */
export function meetHooks(): boolean {
  hasMet ||= !dispatchEvent(new FocusEvent(HANDSHAKE, { relatedTarget: node, cancelable: true }));
  return hasMet;
}

if (!meetHooks()) addEventListener(HELLO, meetHooks);
