/** DOM utilities that see through shadow roots and slots, with viewport and frame geometry. */

const shadowRoots = new WeakMap<Element, ShadowRoot>();
const knownRoots = new Set<WeakRef<ShadowRoot>>();
const rootListeners: ((root: Document | ShadowRoot) => void)[] = [];

/** Calls the listener for the document, and for each shadow root as it becomes known. */
export function forEachRoot(listener: (root: Document | ShadowRoot) => void): void {
  rootListeners.push(listener);
  listener(document);
}

/** Tells the root listeners that a new document has replaced the old one. */
export function addDocument(): void {
  for (const listener of rootListeners) listener(document);
}

export function addShadowRoot(root: ShadowRoot): void {
  if (shadowRoots.has(root.host)) return;
  shadowRoots.set(root.host, root);
  knownRoots.add(new WeakRef(root));
  for (const listener of rootListeners) listener(root);
}

function shadowRootOf(element: Element): ShadowRoot | undefined {
  // A declarative shadow root is created by the parser, so the hooks never report it.
  if (element.shadowRoot && !shadowRoots.has(element)) addShadowRoot(element.shadowRoot);
  return shadowRoots.get(element);
}

export function allRoots(): (Document | ShadowRoot)[] {
  const roots: (Document | ShadowRoot)[] = [document];
  for (const weak of knownRoots) {
    const root = weak.deref();
    if (!root) knownRoots.delete(weak);
    else if (root.host.isConnected) roots.push(root);
  }
  return roots;
}

export function selectAll(selector: string): Element[] {
  return allRoots().flatMap((root) => [...root.querySelectorAll(selector)]);
}

export function childrenOf(element: Element): Node[] {
  if (element instanceof HTMLSlotElement && element.assignedNodes().length) {
    return element.assignedNodes();
  }
  const children = [];
  for (let node = (shadowRootOf(element) ?? element).firstChild; node; node = node.nextSibling) {
    children.push(node);
  }
  return children;
}

export function parentOf(node: Node): Element | null {
  const { assignedSlot, parentNode } = node as Element;
  if (assignedSlot) return assignedSlot;
  if (parentNode instanceof ShadowRoot) return parentNode.host;
  const host = node.parentElement;
  const closed = host && shadowRoots.get(host);
  if (closed?.mode !== "closed") return host;
  const slots = [...closed.querySelectorAll("slot")];
  return slots.find((slot) => slot.assignedNodes().includes(node)) ?? host;
}

/** Returns the element followed by its ancestors, innermost first. */
export function ancestry(element: Element | null): Element[] {
  const chain = [];
  for (let next = element; next; next = parentOf(next)) chain.push(next);
  return chain;
}

export function closest(element: Element | null, selector: string): Element | undefined {
  return ancestry(element).find((each) => each.matches(selector));
}

export function isWithin(inner: Element | null, outer: Element | null | undefined): boolean {
  return Boolean(outer) && ancestry(inner).includes(outer as Element);
}

function innermost(pick: (root: Document | ShadowRoot) => Element | null): Element | null {
  let element = pick(document);
  while (element) {
    const root = shadowRootOf(element);
    const inner = root && pick(root);
    if (!inner || inner === element) break;
    element = inner;
  }
  return element;
}

export function focusedElement(): Element | null {
  const element = innermost((root) => root.activeElement);
  return element === document.body && !document.body?.isContentEditable ? null : element;
}

export function elementAt(x: number, y: number): Element | null {
  return innermost((root) => root.elementFromPoint(x, y));
}

export function collapseWhitespace(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Waits without `setTimeout`, which never fires in a frame whose sandbox forbids scripts. */
export function sleep(milliseconds: number): Promise<unknown> {
  const signal = AbortSignal.timeout(Math.ceil(milliseconds));
  return new Promise((resume) => signal.addEventListener("abort", resume));
}

export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resume) => {
    port1.onmessage = () => {
      port1.close();
      resume();
    };
  });
}

/** Waits for a frame, or for `limit` milliseconds: an off-screen iframe gets no frames. */
export async function nextFrame(limit = 100): Promise<void> {
  await new Promise((resume) => {
    requestAnimationFrame(resume);
    sleep(limit).then(resume);
  });
  await nextTask();
}

/** A rectangle in viewport pixels. */
export interface Edges {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

export function viewport(): Edges {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

export function intersection(a: Edges, b: Edges): Edges {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

export function hasArea({ left, top, right, bottom }: Edges): boolean {
  return right > left && bottom > top;
}

export function areaOf(box: Edges): number {
  return hasArea(box) ? (box.right - box.left) * (box.bottom - box.top) : 0;
}

export function isOffscreen(box: Edges): boolean {
  return box.bottom < 0 || box.top > innerHeight || box.right < 0 || box.left > innerWidth;
}

export function boxOf(element: Element): [number, number, number, number] {
  const { x, y, width, height } = element.getBoundingClientRect();
  return [Math.round(x), Math.round(y), Math.round(width), Math.round(height)];
}

const frameIds = new WeakMap<Element, string>();
const frameOwners = new Map<string, WeakRef<Element>>();

/** Records which of the browser's frames an iframe element shows. */
export function registerFrame(owner: Element, id: string): void {
  frameIds.set(owner, id);
  frameOwners.set(id, new WeakRef(owner));
}

export function frameIdOf(element: Element): string | undefined {
  return frameIds.get(element);
}

export function frameOwnerOf(id: string): Element | undefined {
  return frameOwners.get(id)?.deref();
}

/** Converts a point in an iframe's viewport to this document's viewport. */
export function pointFromFrame(owner: Element, [x, y]: [number, number]): [number, number] {
  const box = owner.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(owner);
  const scale = box.width / ((owner as HTMLElement).offsetWidth || 1);
  return [
    box.x + (owner.clientLeft + Number.parseFloat(paddingLeft) + x) * scale,
    box.y + (owner.clientTop + Number.parseFloat(paddingTop) + y) * scale,
  ];
}

/** Converts a point in this document's viewport to an iframe's viewport. */
export function pointIntoFrame(owner: Element, [x, y]: [number, number]): [number, number] {
  const [left, top] = pointFromFrame(owner, [0, 0]);
  const scale = pointFromFrame(owner, [1, 0])[0] - left;
  return [(x - left) / scale, (y - top) / scale];
}
