/** Runs axe-core, which Python loads into this world on demand. */

import { describe, type ElementDescription } from "./describe";

export interface AxeViolation {
  rule: string;
  impact: string;
  help: string;
  count: number;
  elements: ElementDescription[];
}

interface AxeResult {
  id: string;
  impact: string;
  help: string;
  nodes: { element: Element }[];
}

declare const axe: {
  run(context: Document, options: object): Promise<{ violations: AxeResult[] }>;
};

/** The rules about a page as a whole, which a frame inside it need not meet by itself. */
const PAGE_RULES =
  "bypass document-title html-has-lang landmark-one-main page-has-heading-one region";

export function hasAxe(): boolean {
  // An element with the id "axe" is a global too, but not the window's own property.
  return Object.hasOwn(globalThis, "axe");
}

/** Returns the rules that this document breaks, each with its first `most` elements. */
export async function findViolations(most: number): Promise<AxeViolation[]> {
  const skipped = window === top ? [] : PAGE_RULES.split(" ");
  const { violations } = await axe.run(document, {
    elementRef: true,
    iframes: false,
    // Preloading would send requests for the page's styles and media.
    preload: false,
    resultTypes: ["violations"],
    selectors: false,
    rules: Object.fromEntries(skipped.map((rule) => [rule, { enabled: false }])),
  });
  return violations.map(({ id, impact, help, nodes }) => ({
    rule: id,
    impact,
    help,
    count: nodes.length,
    elements: nodes.slice(0, most).map(({ element }) => {
      const described = describe(element);
      const hasRole = described.role && described.role !== "generic";
      return { ...described, role: hasRole ? described.role : element.localName };
    }),
  }));
}
