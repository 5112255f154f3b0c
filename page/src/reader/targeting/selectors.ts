/** Matches CSS selectors. Their combinators cross into shadow roots and frames, unlike the browser's. */

import { allRoots, ancestry, selectAll } from "../dom";

/** One compound selector, such as `li.done`, and the combinator before it. */
interface SelectorPart {
  combinator: string;
  compound: string;
}

const TOKEN = /\\[\da-f]{1,6}\s?|\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\s*[>+~,]\s*|\s+|./gis;

export function isValidSelector(selector: string): boolean {
  try {
    document.createDocumentFragment().querySelector(selector);
    return true;
  } catch {
    return false;
  }
}

/** Returns the elements that match, visible or not. */
export function selectDeep(selector: string): Element[] {
  if (allRoots().length === 1) return selectAll(selector);
  const matches = parseSelector(selector).flatMap((parts) => [
    ...(matchesOfEachPart(parts).at(-1) ?? []),
  ]);
  return [...new Set(matches)];
}

/** Returns the selector for a frame's document: `#pay button` is also `button` inside `#pay`. */
export function selectorInFrame(owner: Element, selector: string): string {
  if (!isValidSelector(selector)) return selector;
  const around = ancestry(owner);
  const endings = parseSelector(selector).flatMap((parts) =>
    matchesOfEachPart(parts).flatMap((matches, index) => {
      const rest = parts.slice(index + 1);
      const isEntered = rest[0]?.combinator === " " && around.some((each) => matches.has(each));
      return isEntered ? [rest.map((part) => `${part.combinator} ${part.compound}`).join(" ")] : [];
    }),
  );
  return [...endings, selector].join();
}

/** Splits a valid selector list into its selectors, and each of those into its parts. */
function parseSelector(list: string): SelectorPart[][] {
  let part: SelectorPart = { combinator: "", compound: "" };
  const selectors = [[part]];
  let depth = 0;
  for (const token of list.trim().match(TOKEN) ?? []) {
    const combinator = token.trim() || " ";
    if (depth || !/^[ >+~,]$/.test(combinator)) {
      if (token === "(" || token === "[") depth += 1;
      if (token === ")" || token === "]") depth -= 1;
      part.compound += token;
    } else if (part.compound) {
      part = { combinator: combinator === "," ? "" : combinator, compound: "" };
      if (part.combinator) selectors.at(-1)?.push(part);
      else selectors.push([part]);
    } else {
      part.combinator = combinator;
    }
  }
  return selectors;
}

function matchesOfEachPart(parts: SelectorPart[]): Set<Element>[] {
  let previous = new Set<Element>();
  return parts.map(({ combinator, compound }) => {
    previous = new Set(selectAll(compound).filter(relationTo(previous, combinator)));
    return previous;
  });
}

/** Returns a test of whether an element stands to one of `others` as the combinator says. */
function relationTo(others: Set<Element>, combinator: string): (element: Element) => boolean {
  const isOther = (element: Element | null) => Boolean(element && others.has(element));
  if (combinator === " ") return (element) => ancestry(element).slice(1).some(isOther);
  if (combinator === "+") return (element) => isOther(element.previousElementSibling);
  if (combinator === ">")
    return (element) => isOther(element.parentElement ?? (element.parentNode as ShadowRoot).host);
  if (combinator !== "~") return () => true;
  const later = new Set<Element>();
  for (const other of others) {
    let next = other.nextElementSibling;
    for (; next && !later.has(next); next = next.nextElementSibling) later.add(next);
  }
  return (element) => later.has(element);
}

export function attributeValues(name: string): string[] {
  const elements = selectAll(`[${CSS.escape(name)}]`);
  return [...new Set(elements.map((element) => element.getAttribute(name) ?? ""))];
}
