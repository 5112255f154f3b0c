/** Lists ways to find an element again in another run, for a test that is exported from this one. */

import { roleOf } from "../controls";
import { nameOf, rowText, rowTexts } from "../describe";
import { ancestry, collapseWhitespace } from "../dom";
import { matchingElements, nameDistance, type Query } from "./find";

const TEST_IDS = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];
const MAX_NAME = 200;
const MAX_TWINS = 200;
const MAX_ANCESTORS = 12;
/** Digits and odd characters mark a name that a program has made up for this page or this build. */
const CHOSEN_NAME = /^(?!css-|sc-)[a-z][a-z_-]{1,59}$/i;
const STATE_CLASS =
  /active|focus|hover|open|select|check|show|visible|valid|empty|dirty|^(is|has)-/i;

type Search = Partial<Pick<Query, "name" | "role" | "row" | "selector">>;

export interface Locator extends Search {
  /** The element's place among the matches, from 1. */
  place: number;
  count: number;
}

/** Returns locators that find the element, best first. It stops at a name that is sure to last. */
export function locatorsOf(
  element: Element,
  prefers: Query["prefers"],
  mayUseRole: boolean,
): Locator[] {
  const locators: Locator[] = [];
  const matchesOf = (fields: Search) =>
    matchingElements({ name: "", ...fields, prefers, isComplete: false });
  const add = (fields: Search) => {
    const matches = matchesOf(fields);
    const place = matches.indexOf(element) + 1;
    if (place) locators.push({ ...fields, place, count: matches.length });
    return place ? matches : [];
  };
  const ownRole = roleOf(element);
  const role = mayUseRole && !/^(generic|paragraph)$/.test(ownRole) ? ownRole : undefined;
  const name = nameOf(element);
  const isNamed = Boolean(name) && name.length <= MAX_NAME;
  const uncounted = isNamed && withoutBadge(element, name);
  if (uncounted && matchesOf({ name: uncounted, role }).length === 1)
    add({ name: uncounted, role });
  const twins = isNamed ? add({ name, role }) : [];
  if (twins.length === 1 && !/\d/.test(name)) return locators;
  const selector = selectorOf(element);
  // A row says little about an element without a name, which may be alone in it only by chance.
  const comesFirst = !isNamed || /^\[data-\S+\]$/.test(selector);
  if (comesFirst) add({ selector });
  if (isNamed ? twins.length > 1 : role) {
    const fields = isNamed ? { name, role } : { role };
    const others = (isNamed ? twins : matchesOf(fields)).filter((each) => each !== element);
    const row = distinctRowText(element, others);
    if (row) add({ ...fields, row });
  }
  if (!comesFirst) add({ selector });
  return locators;
}

/** Returns the name without the number in a badge, such as that of a tab's open issues. */
function withoutBadge(element: Element, name: string): string | undefined {
  const badge = collapseWhitespace(element.lastElementChild?.textContent ?? "");
  const isBadge = /^\(?\d+\)?$/.test(badge) && name.endsWith(badge);
  return isBadge ? name.slice(0, -badge.length).trim() : undefined;
}

/** Returns a text in the element's row that is in none of the others' rows, or else the whole row. */
function distinctRowText(element: Element, others: Element[]): string {
  const rows = others.slice(0, MAX_TWINS).map(rowText);
  const texts = rowTexts(element).filter(
    (text) =>
      /\p{L}/u.test(text) &&
      text.length <= MAX_NAME &&
      rows.every((row) => nameDistance(row, text) === undefined),
  );
  return texts.find((text) => !/\d/.test(text)) ?? texts[0] ?? rowText(element).slice(0, MAX_NAME);
}

/** Returns the simplest selector that matches the element alone, or else the narrowest. */
function selectorOf(element: Element): string {
  const tag = CSS.escape(element.localName);
  const own = [...marksOf(element), element.role ? `[role=${CSS.escape(element.role)}]` : tag];
  const anchors = ancestry(element).slice(1, MAX_ANCESTORS).flatMap(marksOf);
  const inside = anchors.flatMap((anchor) => own.slice(0, 2).map((each) => `${anchor} ${each}`));
  let best = { selector: tag, count: Infinity };
  for (const selector of [...own.slice(0, -1), ...inside, ...own.slice(-1)]) {
    const matches = matchingElements({
      name: "",
      selector,
      prefers: "anything",
      isComplete: false,
    });
    if (matches.length < best.count && matches.includes(element))
      best = { selector, count: matches.length };
    if (best.count === 1) break;
  }
  return best.selector;
}

/** Returns selectors for the names that the page's developer gave the element, best first. */
function marksOf(element: Element): string[] {
  const tag = CSS.escape(element.localName);
  const attributes = (names: string[], pattern: RegExp) =>
    names.flatMap((name) => {
      const value = element.getAttribute(name) ?? "";
      return pattern.test(value) ? [`[${name}="${value}"]`] : [];
    });
  const isLasting = (name: string) => CHOSEN_NAME.test(name) && !STATE_CLASS.test(name);
  const id = element.getAttribute("id") ?? "";
  return [
    ...attributes(TEST_IDS, /^[a-z_.:/-]{1,80}$/i),
    ...(CHOSEN_NAME.test(id) ? [`#${id}`] : []),
    ...attributes(["name"], CHOSEN_NAME).map((each) => tag + each),
    ...[...element.classList]
      .filter(isLasting)
      .slice(0, 2)
      .map((name) => `${tag}.${name}`),
  ];
}
