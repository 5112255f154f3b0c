/** The page as lines of an outline, those nearest the viewport first. */

import { cheapLabel, fold } from "./aiming/labels";
import { scrolls } from "./aiming/reach";
import { BUTTON, CONTROL, DIALOG, isEditable, roleOf } from "./controls";
import { type Described, describe, isClickable, LONGEST_TEXT } from "./describe";
import { collapse, isWithin } from "./dom";
import { frameIdOf } from "./frames";
import { isFar } from "./seeing/boxes";
import { sightOf } from "./seeing/mirror";
import { childSights, type Sight, textOf } from "./seeing/sight";

const AREAS = new Set(
  `alertdialog banner complementary contentinfo dialog form grid log main menu menubar navigation
  region search table tablist tabpanel toolbar tree treegrid`.split(/\s+/),
);
const GROUPS = new Set([
  ...AREAS,
  ..."alert article figure group heading iframe img listitem meter".split(" "),
  ..."progressbar radiogroup row status tooltip".split(" "),
]);
const CELL = "td,th,[role~=cell],[role~=gridcell],[role~=columnheader],[role~=rowheader]";
/** Their roles do not say what these inputs take. */
const TELLING_TYPES = /^(date|time|datetime-local|month|week|color|file|password)$/;
const MOST_OPTIONS = 15;
const BYTES_A_LINE = 20;

interface Item {
  parent?: Item;
  depth: number;
  /** The element that holds it, for a line of text. */
  sight: Sight;
  text?: string;
  children: number;
  rank: number;
}

export interface Line extends Described {
  depth: number;
  /** Lines of a higher rank are the first to be left out. */
  rank: number;
  frame?: string;
  /** It is told only for what may be found inside it. */
  isPath?: boolean;
}

function isScrollable({ element, scroll }: Sight): boolean {
  return Boolean(scroll) && scrolls(element);
}

export function hasLine(sight: Sight): boolean {
  const { element } = sight;
  if (element.matches(CONTROL)) return true;
  if (element instanceof HTMLLabelElement) return Boolean(standsInFor(element));
  if (element.matches("canvas,video,audio") || isScrollable(sight)) return true;
  if (isClickable(sight)) return !wrapsButton(sight);
  const role = roleOf(element);
  if (!GROUPS.has(role))
    return role === "generic" && element.hasAttribute("aria-label") && !wrapsButton(sight);
  const needsName = ["img", "group", "region", "form", "figure"].includes(role);
  return !needsName || element.matches("[alt],[aria-label],[aria-labelledby],[title],fieldset");
}

/** A custom element is often no more than the button inside it. */
function wrapsButton({ element, parts }: Sight): boolean {
  const [only, ...rest] = parts.filter((part) => typeof part !== "string" || part.trim());
  const isButton = typeof only === "object" && only.element.matches(BUTTON);
  return isButton && !rest.length && element.localName.includes("-") && !element.role;
}

/** The control that a label is the only visible part of. */
function standsInFor(label: HTMLLabelElement): Element | undefined {
  return label.control && !sightOf(label.control) ? label.control : undefined;
}

function collect(root: Sight): Item[] {
  const items: Item[] = [];
  let run = "";
  const add = (sight: Sight, parent: Item | undefined, text?: string): Item => {
    const item = {
      sight,
      parent,
      text,
      depth: parent ? parent.depth + 1 : 0,
      children: 0,
      rank: 0,
    };
    if (parent) parent.children += 1;
    items.push(item);
    return item;
  };
  const flush = (sight: Sight, parent: Item | undefined) => {
    const text = run && collapse(run).replace(/^(\| ?)+|( ?\|)+$/g, "");
    if (text) add(sight, parent, text);
    run = "";
  };
  const visit = (sight: Sight, parent: Item | undefined, isSilent: boolean) => {
    const { element } = sight;
    const isLine = hasLine(sight);
    const isCell = !isLine && element.matches(CELL);
    const breaks = isLine || (!sight.inline && !isCell);
    if (breaks) flush(sight, parent);
    const holder = isLine ? add(sight, parent) : parent;
    if (isLine && (isEditable(element) || element instanceof HTMLSelectElement)) return;
    // A label's text is told as its control's name.
    const isLabel = element instanceof HTMLLabelElement && element.control?.ariaLabel === null;
    for (const part of sight.parts) {
      if (typeof part !== "string") visit(part, holder, isLine ? false : isSilent || isLabel);
      else if (!isSilent && !isLabel) run += part;
    }
    if (isCell) run += " | ";
    if (breaks) flush(sight, holder);
  };
  visit(root, undefined, false);
  flush(root, undefined);
  return items;
}

function rankByNearness(items: Item[]): void {
  let nearest = -items.length;
  const isInView = ({ sight, children }: Item) =>
    !children && !sight.rough && !isFar(sight.element.getBoundingClientRect());
  const isInDialog = (item?: Item): boolean =>
    Boolean(item && (item.sight.element.matches(DIALOG) || isInDialog(item.parent)));
  items.forEach((item, index) => {
    if (isInView(item)) nearest = index;
    item.rank = nearest === index ? Number(!isInDialog(item)) : 1 + index - nearest;
  });
  for (let index = items.length - 2; index >= 0; index--) {
    const [item, next] = [items[index] as Item, items[index + 1] as Item];
    item.rank = Math.min(item.rank, Math.max(next.rank, 1) + 1);
  }
}

/** The innermost element with a text that runs over several lines, as through a link. */
function passageWith(sight: Sight, wanted: string): Element | undefined {
  const holds = (each: Sight) => fold(textOf(each)).includes(wanted);
  const inner = childSights(sight).find(holds);
  if (inner) return passageWith(inner, wanted);
  return holds(sight) ? sight.element : undefined;
}

/** Keeps the matches, and the whole of a small row or control that has one. */
function keepMatches(root: Sight, items: Item[], wanted: string): Item[] {
  const matched = new Set<Item | undefined>();
  for (const item of items) {
    const { element, value, size } = item.sight;
    const isOwnText = item.text === undefined && (size > 40 || AREAS.has(roleOf(element)));
    const text =
      item.text ?? `${cheapLabel(element, !isOwnText)} ${isEditable(element) ? (value ?? "") : ""}`;
    const isPassword = element.matches("input[type=password]");
    if (fold(isPassword ? cheapLabel(element, false) : text).includes(wanted)) matched.add(item);
  }
  const passage = !matched.size && passageWith(root, wanted);
  for (const item of passage ? items : []) {
    if (isWithin(item.sight.element, passage as Element)) matched.add(item);
  }
  const isKept = (item?: Item): boolean => {
    const isSmall = (item?.parent?.sight.size ?? Infinity) <= 40;
    return matched.has(item) || (isSmall && isKept(item?.parent));
  };
  return items.filter(isKept);
}

function linesOf(item: Item, next: Item | undefined, isOnlyChild: boolean): Line[] {
  const { sight, depth, rank, text } = item;
  if (text !== undefined) return [{ role: "text", name: text.slice(0, LONGEST_TEXT), depth, rank }];
  const { element } = sight;
  const control = element instanceof HTMLLabelElement ? standsInFor(element) : undefined;
  const line: Line = { ...describe(control ?? element), depth, rank, frame: frameIdOf(element) };
  const isControl = Boolean(control) || element.matches(CONTROL);
  if (!isControl && (line.role === "row" || line.name === textOf(sight))) {
    line.name = isOnlyChild && next ? (next.text ?? "") : "";
  }
  if (isOnlyChild && !line.name) line.name = next?.text ?? "";
  if (line.role === "generic" && element.matches("canvas,video,audio"))
    line.role = element.localName;
  if (!isControl && isClickable(sight))
    line.states?.push(element.matches("[draggable=true]") ? "draggable" : "clickable");
  const { type } = (control ?? element) as HTMLInputElement;
  if (isControl && TELLING_TYPES.test(type)) line.states?.push(type);
  if (isScrollable(sight)) line.states?.push("scrollable");
  if (!(element instanceof HTMLSelectElement)) return [line];
  const names = [...element.options].map((option) => collapse(option.label));
  const more = names.length > MOST_OPTIONS ? ` | and ${names.length - MOST_OPTIONS} more` : "";
  const name = names.slice(0, MOST_OPTIONS).join(" | ") + more;
  return [line, { role: "options", name, depth: depth + 1, rank }];
}

export function outline(
  root: Sight,
  bytes: number,
  find?: string,
): { lines: Line[]; leftOut: number } {
  const all = collect(root);
  rankByNearness(all);
  const matches = find ? new Set(keepMatches(root, all, fold(find))) : undefined;
  const isWanted = (item: Item) => matches?.has(item) || item.sight.element.localName === "iframe";
  const wanted = matches ? all.filter(isWanted) : all;
  const chosen = new Set<Item>();
  let spent = 0;
  for (const item of wanted.toSorted((a, b) => a.rank - b.rank)) {
    if (spent > bytes) break;
    for (let next: Item | undefined = item; next && !chosen.has(next); next = next.parent) {
      next.rank = item.rank;
      chosen.add(next);
      spent += Math.min(next.text?.length ?? 0, bytes / 4) + (next.text ? 0 : BYTES_A_LINE);
    }
  }
  const lines: Line[] = [];
  const names = new Map<Item | undefined, string>();
  all.forEach((item, index) => {
    if (!chosen.has(item)) return;
    if (item.text !== undefined && names.get(item.parent)?.includes(item.text)) return;
    const next = all[index + 1];
    const described = linesOf(item, next, item.children === 1 && next?.text !== undefined);
    const [first] = described;
    if (first?.role === "img" && first.name && first.name === names.get(item.parent)) return;
    names.set(item, first?.name ?? "");
    if (first && matches) first.isPath = !matches.has(item);
    lines.push(...described);
  });
  return { lines, leftOut: wanted.filter((item) => !chosen.has(item)).length };
}
