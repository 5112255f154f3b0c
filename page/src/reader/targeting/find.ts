/** Finds the elements that best match a name or a selector, a role and the text of a row. */

import { computeAccessibleName } from "dom-accessibility-api";
import {
  CONTROL,
  DIALOG,
  EDITOR,
  FIELD,
  labelsOf,
  OPTION,
  RADIO_GROUP,
  roleOf,
  TOGGLE,
} from "../controls";
import { describe, type ElementDescription, isClickable, nameOf, rowText } from "../describe";
import { ancestry, closest, collapseWhitespace, elementAt, isWithin, selectAll } from "../dom";
import { childSnapshots, latestSnapshots, type NodeSnapshot, textOf } from "../snapshot/node";
import { snapshotOf, tracker } from "../snapshot/tracker";
import { stepTarget } from "../step/watch";
import { isPopup, openerOf, widgetOf } from "../widgets";
import { inputAreaOf, isObscured } from "./hit-test";
import { isValidSelector, selectDeep } from "./selectors";

/** Matches every control and anything with a name. CONTROL is much slower on a large page. */
const NAMEABLE = `button,input:not([type=hidden]),select,textarea,a[href],summary,fieldset,table,
  [role],[aria-label],[aria-labelledby],[title],[alt],[aria-haspopup=listbox],${EDITOR}`;
const HAS_IMPLIED_ROLE = `${NAMEABLE},h1,h2,h3,h4,h5,h6,p,ul,ol,li,tr,td,th,img,article,dialog,
  nav,main,aside,form,figure,progress,output`;
const HEADING_OR_LABEL = "h1,h2,h3,h4,h5,h6,legend,caption,label,[role~=heading]";
const MAX_NAMED_ELEMENTS = 400;
const MAX_CANDIDATES = 10;
const NAMING_ATTRIBUTES = ["aria-label", "title", "placeholder", "aria-placeholder", "alt"];

export interface Query {
  name: string;
  selector?: string;
  role?: string;
  /** Words in the element's row. With these and a role, the name may be empty. */
  row?: string;
  /** The kind of element that the action works best on. */
  prefers: "field" | "control" | "option" | "anything";
  within?: Element;
  /** Every match is needed, however many there are, in order to count them or to pick one. */
  isComplete: boolean;
}

export interface Matches {
  /** Lower is better. Ranks are comparable across frames. */
  rank: number;
  count: number;
  candidates: ElementDescription[];
  /** The only match that nothing covers, if there are several. */
  uncovered?: ElementDescription;
  /** Whether the matches are not visible. Those of a selector are then not described. */
  isHidden: boolean;
}

interface Match {
  element: Element;
  name: string;
}

/** The rank of a selector's hidden matches, which is worse than that of any visible one. */
const HIDDEN_RANK = 60;

/** Describes the first matches after `skip`. Returns null for a selector that is not valid. */
export function find(query: Query, skip: number): Matches | null {
  if (query.selector && !isValidSelector(query.selector)) return null;
  const { rank, elements } = search(query);
  const isHidden = !elements.some(isShown);
  const inFront =
    elements.length <= 3 * MAX_CANDIDATES ? elements.filter((each) => !isObscured(each)) : elements;
  const isDescribed = !(query.selector && rank === HIDDEN_RANK);
  const [only] = isDescribed && elements.length > 1 && inFront.length === 1 ? inFront : [];
  const listed = isDescribed ? elements.slice(skip, skip + MAX_CANDIDATES) : [];
  return {
    rank: Math.min(rank, 99) + (elements.length && !inFront.length ? 0.5 : 0),
    count: elements.length,
    candidates: listed.map((element) => describe(element, true)),
    uncovered: only && describe(only, true),
    isHidden,
  };
}

/** Returns the best matches in the order of the document. */
export function matchingElements(query: Query): Element[] {
  return search(query).elements;
}

function search(query: Query): { rank: number; elements: Element[] } {
  const { rank, elements } = query.selector ? bySelector(query.selector, query) : byName(query);
  return { rank, elements: inDocumentOrder(inFrontOfModal(elements)) };
}

function isShown(element: Element): boolean {
  const list = element.localName === "option" ? element.closest("select") : null;
  return Boolean(snapshotOf(list ?? inputAreaOf(element)));
}

function bySelector(selector: string, query: Query): { rank: number; elements: Element[] } {
  const matches = selectDeep(selector).filter(
    (each) =>
      (!query.within || isWithin(each, query.within)) &&
      (!query.role || hasRole(each, query.role)) &&
      rowDistance(each, query) !== undefined,
  );
  const shown = matches.filter(isShown);
  if (shown.length) {
    const elements = query.prefers === "field" ? fieldsOf(shown) : shown;
    return { rank: 0, elements };
  }
  // Pages hide a file input behind a button of their own, and it still takes an upload.
  const fileInputs = matches.filter((each) => each.matches("input[type=file]"));
  if (fileInputs.length) return { rank: HIDDEN_RANK - 1, elements: fileInputs };
  return { rank: matches.length ? HIDDEN_RANK : Infinity, elements: matches };
}

/** Puts for each label or wrapper its one field, since libraries put a test id on those. */
function fieldsOf(elements: Element[]): Element[] {
  const onlyFields = new Map<Element, Element | null>();
  for (const field of selectAll(FIELD).filter(isShown)) {
    for (const outer of [...ancestry(field), ...labelsOf(field)])
      onlyFields.set(
        outer,
        onlyFields.has(outer) && onlyFields.get(outer) !== field ? null : field,
      );
  }
  const fieldOf = (element: Element) =>
    element.matches(`${CONTROL},${RADIO_GROUP}`) ? element : (onlyFields.get(element) ?? element);
  return [...new Set(elements.map(fieldOf))];
}

function byName(query: Query): { rank: number; elements: Element[] } {
  const part = normalizeForMatch(query.name);
  const limit = query.isComplete ? Infinity : MAX_NAMED_ELEMENTS;
  const pool = selectAll(part ? NAMEABLE : HAS_IMPLIED_ROLE).filter(
    (each) => !query.within || isWithin(each, query.within),
  );
  const withNames = (elements: Element[]) =>
    elements.slice(0, limit).map((element) => ({ element, name: part && nameOf(element) }));
  const labelled = pool.map((element) => ({
    element,
    label:
      part &&
      normalizeForMatch(approximateName(element, element.matches(CONTROL) || isSmall(element))),
  }));
  const likely = labelled
    .filter(({ element, label }) => (part ? label.includes(part) : hasRole(element, query.role)))
    .filter(({ element }) => rowDistance(element, query) !== undefined)
    .sort((a, b) => a.label.length - b.label.length);
  const matches = withNames(likely.map(({ element }) => element));
  let result = bestMatches(matches, query);
  if (result.rank >= 10 && part) {
    // Approximate names miss those that are composed from several sources.
    if (pool.length <= MAX_NAMED_ELEMENTS)
      matches.push(...withNames(pool.filter((each) => each.matches(CONTROL))));
    const root = query.within ? snapshotOf(query.within) : tracker.snapshot;
    const texts: Match[] = [];
    if (root) collectTextMatches(root, part, texts, limit);
    matches.push(...texts, ...(query.prefers === "field" ? texts.flatMap(fieldCaptionedBy) : []));
    result = bestMatches(matches, query);
  }
  if (!result.elements.length && part) result = bestMatches(hiddenTextMatches(part), query);
  const elements = part ? innermostOf(result.elements) : result.elements;
  return { rank: result.rank, elements: withoutBackingInputs(elements) };
}

/** Drops each unseen input whose label holds a matching toggle, since the two are one control. */
function withoutBackingInputs(elements: Element[]): Element[] {
  const drawn = elements.filter((each) => each.matches(TOGGLE) && each.localName !== "input");
  const isBacking = (element: Element) => {
    const area = element.matches(TOGGLE) ? inputAreaOf(element) : element;
    return area !== element && drawn.some((each) => each !== element && isWithin(each, area));
  };
  return drawn.length ? elements.filter((each) => !isBacking(each)) : elements;
}

/** Returns 0 for an exact match, 1 if only case or punctuation differs, 2 for some whole words. */
export function nameDistance(name: string, wanted: string): number | undefined {
  if (name === collapseWhitespace(wanted)) return 0;
  const whole = normalizeForMatch(name);
  const part = normalizeForMatch(wanted);
  if (!whole.includes(part)) return undefined;
  if (!/[\p{L}\p{N}]/u.test(whole.replace(part, ""))) return 1;
  const escaped = collapseWhitespace(wanted).replace(
    /[^\w\s]/g,
    (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  if (new RegExp(`(?<![a-z0-9À-ÿ])${escaped}(?![a-z0-9À-ÿ])`, "i").test(name)) return 2;
  return undefined;
}

function selectorFor({ prefers, within }: Pick<Query, "prefers" | "within">): string {
  const option = within ? `${OPTION},${TOGGLE}` : OPTION;
  return { field: `${FIELD},${RADIO_GROUP}`, option, control: CONTROL, anything: "*" }[prefers];
}

function rowDistance(element: Element, { row }: Query): number | undefined {
  return row ? nameDistance(rowText(element), row) : 0;
}

/** Whether the element is in a list opened by the step's field. Many list items have no role. */
function isInOpenList(element: Element): boolean {
  const snapshots = ancestry(element).flatMap((each) => snapshotOf(each) ?? []);
  const list = snapshots.find(isPopup);
  const trigger = list && openerOf(list.identity)?.trigger?.element;
  const field = stepTarget();
  if (!list || !trigger || !field || isWithin(field, list.element)) return false;
  return isWithin(trigger, widgetOf(field));
}

function rankOf({ element, name }: Match, query: Query): number | undefined {
  const { name: wanted, prefers } = query;
  const distance = wanted ? nameDistance(name, wanted) : 0;
  const distanceOfRow = distance === undefined ? undefined : rowDistance(element, query);
  if (distance === undefined || distanceOfRow === undefined) return undefined;
  const snapshot = snapshotOf(inputAreaOf(element));
  const isControl =
    element.matches(prefers === "field" ? `${CONTROL},${RADIO_GROUP}` : CONTROL) ||
    Boolean(snapshot && isClickable(snapshot));
  const isPreferred =
    element.matches(selectorFor(query)) ||
    (prefers === "control" && isControl) ||
    (prefers === "option" && !element.matches(FIELD) && isInOpenList(element));
  if (prefers === "option" && !(isPreferred && snapshot)) return undefined;
  const isFullMatch = distance < 2;
  const isWeakMatch =
    prefers !== "anything" && (prefers === "field" || element.matches(HEADING_OR_LABEL));
  // A hidden control with the exact name is reported, so that no other is used in its place.
  const tiers = [
    snapshot && isFullMatch && isPreferred && isControl,
    snapshot && isFullMatch && (isPreferred || !isWeakMatch),
    isFullMatch && isPreferred && isControl,
    snapshot && isPreferred && isControl,
    snapshot && isFullMatch,
    snapshot,
    true,
  ];
  return tiers.findIndex(Boolean) * 10 + distance + distanceOfRow / 10;
}

/** Collects the innermost elements whose visible text matches, or the controls around them. */
function collectTextMatches(
  snapshot: NodeSnapshot,
  part: string,
  found: Match[],
  limit: number,
): boolean {
  if (found.length > limit || !normalizeForMatch(textOf(snapshot)).includes(part)) return false;
  if (
    !childSnapshots(snapshot).filter((child) => collectTextMatches(child, part, found, limit))
      .length
  ) {
    const chain = ancestry(snapshot.element).slice(0, 5);
    const label = chain.find((each) => each instanceof HTMLLabelElement)?.control;
    const isClickableWrapper = (each: Element) => {
      const wrapper = snapshotOf(each);
      return wrapper && textOf(wrapper) === textOf(snapshot) && isClickable(wrapper);
    };
    const control = closest(snapshot.element, CONTROL);
    const isControlText = control && !control.matches("[role~=listbox],[contenteditable]");
    const element =
      label ?? (isControlText ? control : chain.find(isClickableWrapper)) ?? snapshot.element;
    if (!label && !element.matches("select")) found.push({ element, name: textOf(snapshot) });
  }
  return true;
}

/** Returns the unnamed field that directly follows a text, which then acts as its label. */
function fieldCaptionedBy({ element, name }: Match): Match[] {
  for (const outer of ancestry(element).slice(0, 3)) {
    if (textOf(snapshotOf(outer)) !== name) break;
    const areas = [outer, outer.nextElementSibling].filter((area) => area !== null);
    const fields = areas.flatMap((area) => [area, ...area.querySelectorAll(FIELD)]);
    const field = fields.find((each) => each.matches(FIELD) && snapshotOf(each));
    if (field) return computeAccessibleName(field) ? [] : [{ element: field, name }];
  }
  return [];
}

function hiddenTextMatches(part: string): Match[] {
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { parentElement: element, textContent: text } = walker.currentNode;
    const isContent = element && !element.closest("script,style,noscript,select,textarea");
    if (isContent && normalizeForMatch(text ?? "") === part && !snapshotOf(element))
      return [{ element, name: collapseWhitespace(text ?? "") }];
  }
  return [];
}

function bestMatches(matches: Match[], query: Query): { rank: number; elements: Element[] } {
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
  return (
    element.childElementCount < 20 && (latestSnapshots.get(element)?.size ?? 0) < MAX_NAMED_ELEMENTS
  );
}

/** Sorts elements by their order on the page, which for a shadow root is that of its host. */
function inDocumentOrder(elements: Element[]): Element[] {
  if (elements.length < 2) return elements;
  const areas = new Map(elements.map((each) => [inputAreaOf(each), each]));
  const onTheWay = new Set([...areas.keys()].flatMap(ancestry));
  const sorted = new Set<Element>();
  const visit = (snapshot: NodeSnapshot) => {
    if (!onTheWay.has(snapshot.element)) return;
    const element = areas.get(snapshot.element);
    if (element) sorted.add(element);
    childSnapshots(snapshot).forEach(visit);
  };
  if (tracker.snapshot) visit(tracker.snapshot);
  return [...new Set([...sorted, ...elements])];
}

function innermostOf(elements: Element[]): Element[] {
  const outer = new Set(elements.flatMap((each) => ancestry(each).slice(1)));
  return elements.filter((each) => !outer.has(each));
}

/** If a modal layer has some of the elements, drops those behind it, in view or not. */
function inFrontOfModal(elements: Element[]): Element[] {
  const layers = elements.length > 1 ? modalLayers() : [];
  const isInFront = (element: Element) =>
    !closest(element, "[inert]") &&
    (!layers.length || ancestry(element).some((each) => layers.includes(each)) || isOnTop(element));
  const inFront = elements.filter(isInFront);
  return inFront.length ? inFront : elements;
}

/** Whether the element is in view and uncovered, as a list is that a dialog's field has opened. */
function isOnTop(element: Element): boolean {
  const { x, y, width, height } = element.getBoundingClientRect();
  return isWithin(elementAt(x + width / 2, y + height / 2), element);
}

/** Returns the layers that keep the pointer from the page, such as a dialog and its backdrop. */
function modalLayers(): Element[] {
  const native = selectAll("dialog:modal");
  if (native.length) return native;
  const isLayer = (each: Element) =>
    each.matches(DIALOG) || getComputedStyle(each).position === "fixed";
  const layerAt = (x: number, y: number) =>
    ancestry(elementAt(x * innerWidth, y * innerHeight)).find(isLayer);
  const fractions = [0.02, 0.25, 0.5, 0.75, 0.97];
  const layers = new Set<Element>();
  for (const [x, y] of fractions.flatMap((x) => fractions.map((y) => [x, y] as const))) {
    const layer = layerAt(x, y);
    if (!layer) return [];
    layers.add(layer);
  }
  // An app's fixed panels may fill the window too, but none of them does so alone.
  const fillsWindow = (layer: Element) => {
    const { width, height } = layer.getBoundingClientRect();
    return width * height >= 0.9 * innerWidth * innerHeight;
  };
  return [...layers].some(fillsWindow) ? [...layers] : [];
}

/** Finds the visible native select that has an option with this name. */
export function findSelectWithOption(name: string): ElementDescription | undefined {
  const hasOption = (select: Element) =>
    [...(select as HTMLSelectElement).options].some(
      (each) => normalizeForMatch(each.label) === normalizeForMatch(name),
    );
  const select = selectAll("select").find((each) => snapshotOf(each) && hasOption(each));
  return select && describe(select);
}

/** Lists the visible controls, from which Python suggests near matches. */
export function visibleControls(prefers: Query["prefers"], within?: Element): ElementDescription[] {
  const selector = prefers === "anything" ? CONTROL : selectorFor({ prefers, within });
  const isListed = (each: Element) =>
    snapshotOf(inputAreaOf(each)) && (!within || isWithin(each, within));
  return selectAll(selector)
    .slice(0, 2000)
    .filter(isListed)
    .slice(0, 150)
    .map((each) => describe(each));
}

/** Removes the differences that a user would not type: case, spacing and kinds of quotes. */
export function normalizeForMatch(text: string): string {
  return text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\s\p{Cf}]/gu, "");
}

/** A fast approximation of the accessible name, to narrow thousands of elements to a few. */
export function approximateName(element: Element, withText = true): string {
  const texts = [
    ...labelsOf(element).map((label) => label.textContent),
    withText ? element.textContent : "",
  ];
  if (element.hasAttributes()) {
    const root = element.getRootNode() as Document;
    const ids = element.getAttribute("aria-labelledby")?.split(" ") ?? [];
    texts.push(...ids.map((id) => root.getElementById(id)?.textContent ?? ""));
    texts.push(...NAMING_ATTRIBUTES.map((name) => element.getAttribute(name) ?? ""));
    if (element.matches("input:is([type=button],[type=submit],[type=reset])")) {
      texts.push(element.getAttribute("value") ?? "");
    }
  }
  if (withText && element.firstElementChild) {
    const inner = element.querySelector("[alt],[aria-label]");
    texts.push(inner?.getAttribute("alt") ?? inner?.ariaLabel ?? "");
  }
  return texts.join("");
}
