/** Finds the element that a caller means by a name. */

import { computeAccessibleName } from "dom-accessibility-api";
import { CHOICES, CONTROL, EDITOR, FIELD, OPTION, roleOf, TOGGLE } from "../controls";
import { type Described, describe, isClickable, nameOf, rowText } from "../describe";
import { ancestry, closest, collapse, isWithin, selectAll } from "../dom";
import { stepTarget } from "../judging/watch";
import { mirror, sightOf } from "../seeing/mirror";
import { childSights, latest, type Sight, textOf } from "../seeing/sight";
import { isPopup, openingOf, widgetOf } from "../widgets";
import { cheapLabel, fold } from "./labels";
import { isObscured, standIn } from "./reach";

/** Every control, and all that may have a name. CONTROL is far slower to match on a large page. */
const NAMED = `button,input:not([type=hidden]),select,textarea,a[href],summary,fieldset,table,
  [role],[aria-label],[aria-labelledby],[title],[alt],[aria-haspopup=listbox],${EDITOR}`;
const STATIC = "h1,h2,h3,h4,h5,h6,legend,caption,label,[role~=heading]";
const MOST_NAMED = 400;
const MOST_CANDIDATES = 10;

export interface Query {
  name: string;
  role?: string;
  /** Words of its row. With these and a role, the name may be empty. */
  row?: string;
  /** What the action works best on. */
  prefers: "field" | "control" | "option" | "anything";
  within?: Element;
}

export interface Matches {
  /** Lower is better; the same across frames. */
  rank: number;
  count: number;
  candidates: Described[];
}

interface Match {
  element: Element;
  name: string;
}

/** 0 for the very name, 1 for it but for case or decoration, 2 for some of its whole words. */
function closeness(name: string, wanted: string): number | undefined {
  if (name === collapse(wanted)) return 0;
  const [whole, part] = [fold(name), fold(wanted)];
  if (!whole.includes(part)) return undefined;
  if (!/[\p{L}\p{N}]/u.test(whole.replace(part, ""))) return 1;
  const escaped = collapse(wanted).replace(
    /[^\w\s]/g,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  if (new RegExp(`(?<![a-z0-9À-ÿ])${escaped}(?![a-z0-9À-ÿ])`, "i").test(name)) return 2;
  return undefined;
}

function selectorFor({ prefers, within }: Pick<Query, "prefers" | "within">): string {
  const option = within ? `${OPTION},${TOGGLE}` : OPTION;
  return { field: `${FIELD},${CHOICES}`, option, control: CONTROL, anything: "*" }[prefers];
}

function rowCloseness(element: Element, { row }: Query): number | undefined {
  return row ? closeness(rowText(element), row) : 0;
}

/** Many lists give their items no role. The step's own field is in no list that it opened. */
function isInOpenList(element: Element): boolean {
  const sights = ancestry(element).flatMap((each) => sightOf(each) ?? []);
  const list = sights.find(isPopup);
  const trigger = list && openingOf(list.place)?.trigger?.element;
  const field = stepTarget();
  if (!list || !trigger || !field || isWithin(field, list.element)) return false;
  return isWithin(trigger, widgetOf(field));
}

function rankOf({ element, name }: Match, query: Query): number | undefined {
  const { name: wanted, prefers } = query;
  const near = wanted ? closeness(name, wanted) : 0;
  const rowNear = near === undefined ? undefined : rowCloseness(element, query);
  if (near === undefined || rowNear === undefined) return undefined;
  const sight = sightOf(standIn(element));
  const isControl =
    element.matches(prefers === "field" ? `${CONTROL},${CHOICES}` : CONTROL) ||
    Boolean(sight && isClickable(sight));
  const isPreferred =
    element.matches(selectorFor(query)) ||
    (prefers === "control" && isControl) ||
    (prefers === "option" && !element.matches(FIELD) && isInOpenList(element));
  if (prefers === "option" && !(isPreferred && sight)) return undefined;
  const isWhole = near < 2;
  const isMinor = prefers !== "anything" && (prefers === "field" || element.matches(STATIC));
  // A hidden control of the very name is reported, rather than another one used in its stead.
  const tiers = [
    sight && isWhole && isPreferred && isControl,
    sight && isWhole && (isPreferred || !isMinor),
    isWhole && isPreferred && isControl,
    sight && isPreferred && isControl,
    sight && isWhole,
    sight,
    true,
  ];
  return tiers.findIndex(Boolean) * 10 + near + rowNear / 10;
}

/** The innermost elements whose visible text holds it, or the clickable things around them. */
function byText(sight: Sight, part: string, found: Match[]): boolean {
  if (found.length > MOST_NAMED || !fold(textOf(sight)).includes(part)) return false;
  if (!childSights(sight).filter((child) => byText(child, part, found)).length) {
    const chain = ancestry(sight.element).slice(0, 5);
    const label = chain.find((each) => each instanceof HTMLLabelElement)?.control;
    const isAround = (each: Element) => {
      const around = sightOf(each);
      return around && textOf(around) === textOf(sight) && isClickable(around);
    };
    const control = closest(sight.element, CONTROL);
    const isItsText = control && !control.matches("[role~=listbox],[contenteditable]");
    const element = label ?? (isItsText ? control : chain.find(isAround)) ?? sight.element;
    if (!label && !element.matches("select")) found.push({ element, name: textOf(sight) });
  }
  return true;
}

/** The field without a name that a text stands before, as its label would. */
function captioned({ element, name }: Match): Match[] {
  for (const outer of ancestry(element).slice(0, 3)) {
    if (textOf(sightOf(outer)) !== name) break;
    const areas = [outer, outer.nextElementSibling].filter((area) => area !== null);
    const fields = areas.flatMap((area) => [area, ...area.querySelectorAll(FIELD)]);
    const field = fields.find((each) => each.matches(FIELD) && sightOf(each));
    if (field) return computeAccessibleName(field) ? [] : [{ element: field, name }];
  }
  return [];
}

function byHiddenText(part: string): Match[] {
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement: element, textContent: text } = walker.currentNode;
    const isContent = element && !element.closest("script,style,noscript,select,textarea");
    if (isContent && fold(text ?? "") === part && !sightOf(element))
      return [{ element, name: collapse(text ?? "") }];
  }
  return [];
}

function best(matches: Match[], query: Query): { rank: number; elements: Element[] } {
  const ranked = matches.flatMap((match) => {
    const element = query.role
      ? ancestry(match.element)
          .slice(0, 4)
          .find((each) => hasRole(each, query.role))
      : match.element;
    const isInScope = element && (!query.within || isWithin(element, query.within));
    const rank = isInScope ? rankOf({ ...match, element }, query) : undefined;
    return element && rank !== undefined ? [{ element, rank }] : [];
  });
  const rank = ranked.reduce((least, each) => Math.min(least, each.rank), Infinity);
  return {
    rank,
    elements: [...new Set(ranked.filter((each) => each.rank === rank).map((each) => each.element))],
  };
}

function hasRole(element: Element, role: string | undefined): boolean {
  const own = roleOf(element);
  return (
    own === role ||
    (role === "text" && ["generic", "paragraph"].includes(own)) ||
    (role === "textbox" && own === "searchbox")
  );
}

function isSmall(element: Element): boolean {
  return element.childElementCount < 20 && (latest.get(element)?.size ?? 0) < MOST_NAMED;
}

export function find(query: Query): Matches {
  const part = fold(query.name);
  const pool = selectAll(NAMED).filter((each) => !query.within || isWithin(each, query.within));
  const named = (elements: Element[]) =>
    elements.slice(0, MOST_NAMED).map((element) => ({ element, name: nameOf(element) }));
  const labels = pool.map((element) => ({
    element,
    label: fold(cheapLabel(element, element.matches(CONTROL) || isSmall(element))),
  }));
  const likely = labels
    .filter(({ element, label }) => (part ? label.includes(part) : hasRole(element, query.role)))
    .filter(({ element }) => rowCloseness(element, query) !== undefined)
    .sort((a, b) => a.label.length - b.label.length);
  const matches = named(likely.map(({ element }) => element));
  let result = best(matches, query);
  if (result.rank >= 10 && part) {
    // The quick labels miss names that are put together from several sources.
    if (pool.length <= MOST_NAMED)
      matches.push(...named(pool.filter((each) => each.matches(CONTROL))));
    const root = query.within ? sightOf(query.within) : mirror.sight;
    const texts: Match[] = [];
    if (root) byText(root, part, texts);
    matches.push(...texts, ...(query.prefers === "field" ? texts.flatMap(captioned) : []));
    result = best(matches, query);
  }
  if (!result.elements.length && part) result = best(byHiddenText(part), query);
  const elements = narrow(result.elements).sort(inPageOrder);
  const isBehind =
    elements.length > 0 && elements.length <= MOST_CANDIDATES && elements.every(isObscured);
  return {
    rank: Math.min(result.rank, 99) + (isBehind ? 0.5 : 0),
    count: elements.length,
    candidates: elements.slice(0, MOST_CANDIDATES).map((element) => describe(element, true)),
  };
}

function inPageOrder(a: Element, b: Element): number {
  return a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
}

/** Of equal matches, a person means the one in front, and one control is not two. */
function narrow(elements: Element[]): Element[] {
  if (elements.length < 2 || elements.length > 3 * MOST_CANDIDATES) return elements;
  const inner = elements.filter(
    (outer) => !elements.some((each) => each !== outer && isWithin(each, outer)),
  );
  const inFront = inner.filter((element) => !isObscured(element));
  return inFront.length ? inFront : inner;
}

/** The visible native select that has an option of this name. */
export function selectWith(name: string): Described | undefined {
  const hasOption = (select: Element) =>
    [...(select as HTMLSelectElement).options].some((each) => fold(each.label) === fold(name));
  const select = selectAll("select").find((each) => sightOf(each) && hasOption(each));
  return select && describe(select);
}

/** The visible controls, from which the caller picks the near misses. */
export function controls(prefers: Query["prefers"], within?: Element): Described[] {
  const selector = prefers === "anything" ? CONTROL : selectorFor({ prefers, within });
  const isListed = (each: Element) => sightOf(standIn(each)) && (!within || isWithin(each, within));
  return selectAll(selector)
    .slice(0, 2000)
    .filter(isListed)
    .slice(0, 150)
    .map((each) => describe(each));
}
