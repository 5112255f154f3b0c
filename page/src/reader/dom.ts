/** The document as it is drawn: through shadow roots and slots. */

const shadows = new WeakMap<Element, ShadowRoot>();
const knownRoots = new Set<WeakRef<ShadowRoot>>();
const rootListeners: ((root: Document | ShadowRoot) => void)[] = [];

/** Calls the listener for the document, and for each shadow root as it becomes known. */
export function forEachRoot(listener: (root: Document | ShadowRoot) => void): void {
  rootListeners.push(listener);
  listener(document);
}

export function addDocument(): void {
  for (const listener of rootListeners) listener(document);
}

export function addShadow(root: ShadowRoot): void {
  if (shadows.has(root.host)) return;
  shadows.set(root.host, root);
  knownRoots.add(new WeakRef(root));
  for (const listener of rootListeners) listener(root);
}

function shadowOf(element: Element): ShadowRoot | undefined {
  // A root that the parser made never passed through the hooks.
  if (element.shadowRoot && !shadows.has(element)) addShadow(element.shadowRoot);
  return shadows.get(element);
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
  for (let node = (shadowOf(element) ?? element).firstChild; node; node = node.nextSibling) {
    children.push(node);
  }
  return children;
}

export function parentOf(node: Node): Element | null {
  const { assignedSlot, parentNode } = node as Element;
  if (assignedSlot) return assignedSlot;
  if (parentNode instanceof ShadowRoot) return parentNode.host;
  const host = node.parentElement;
  const closed = host && shadows.get(host);
  if (closed?.mode !== "closed") return host;
  const slots = [...closed.querySelectorAll("slot")];
  return slots.find((slot) => slot.assignedNodes().includes(node)) ?? host;
}

/** The element itself, then each one around it. */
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
    const root = shadowOf(element);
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

export function collapse(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** `setTimeout` never fires in a frame whose sandbox forbids scripts. */
export function pause(milliseconds: number): Promise<unknown> {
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

/** The browser draws no frames for an iframe that is out of view, hence the limit. */
export async function nextFrame(limit = 100): Promise<void> {
  await new Promise((resume) => {
    requestAnimationFrame(resume);
    pause(limit).then(resume);
  });
  await nextTask();
}
