/** The classes and attributes that a step's own code has set, and has not taken off again. */

/** A framework may write these along with a press, though the pointer or the focus asked for them. */
const STYLING = /hover|focus/i;

let lasting = new WeakMap<Element, Set<string>>();

function tokensOf(name: string, value: string | null): string[] {
  const tokens =
    name === "class" ? (value ?? "").split(/\s+/) : value === null ? [] : [`${name}=${value}`];
  return tokens.filter((token) => token && !STYLING.test(token));
}

/** `mutations` are all by the step, and the page stands as the last of them left it. */
export function noteAttributes(mutations: MutationRecord[]): void {
  const seen = new Map<Node, Set<string>>();
  for (const { target, attributeName: name, oldValue } of mutations) {
    if (!name || seen.get(target)?.has(name)) continue;
    seen.set(target, (seen.get(target) ?? new Set<string>()).add(name));
    const element = target as Element;
    const changed = lasting.get(element) ?? new Set();
    lasting.set(element, changed);
    // A token that is in both values is flipped twice, and so stays as it was.
    for (const value of [oldValue, element.getAttribute(name)]) {
      for (const token of new Set(tokensOf(name, value)))
        if (!changed.delete(token)) changed.add(token);
    }
  }
}

export function forgetAttributes(): void {
  lasting = new WeakMap();
}

/** Undefined if the step has not touched its attributes. */
export function hasLastingAttribute(element: Element): boolean | undefined {
  const changed = lasting.get(element);
  return changed && changed.size > 0;
}
