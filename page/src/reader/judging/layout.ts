/** Where a change lies in relation to a step: in its target, a pop-up that closed, and so on. */

import { BUTTON, CHOOSER, CONTROL, DIALOG, FIELD, faceOf, OPTION } from "../controls";
import { nameOf } from "../describe";
import {
  ancestry,
  closest,
  collapse,
  elementAt,
  focusedElement,
  isWithin,
  selectAll,
} from "../dom";
import { isPresence } from "../seeing/diff";
import { hasContent } from "../seeing/look";
import { isMostOfPage, sightOf } from "../seeing/mirror";
import { childSights, ownText, places, type Sight, someSight, textOf } from "../seeing/sight";
import {
  buttonsIn,
  isPopup,
  LIST,
  openingOf,
  piecesShownBy,
  stripAround,
  widgetOf,
} from "../widgets";
import type { Entry, StepLog } from "./log";

const MOST_BUTTONS = 12;
const CHOICE = `${OPTION},${LIST},td,[role~=gridcell]`;

export type Area =
  | "target"
  | "tab-list"
  /** The widget that opened a pop-up which has now closed, or which holds the target. */
  | "trigger"
  /** Such a widget that shows again what it showed before it was opened. */
  | "restored-trigger"
  /** The strip of the page that such a widget stands in. */
  | "beside-trigger"
  /** The widget that had the focus before the step, and has lost it. */
  | "left-field"
  /** Where styling may show that the focus came or went. */
  | "focus"
  /** What the pointer has come to lie over, or has left, without moving. */
  | "pointer";

export interface Popup {
  /** A list is a menu, a list of options, a calendar or a tooltip. */
  kind: "list" | "dialog";
  holdsTarget: boolean;
  isOfTarget: boolean;
  wasOpened: boolean;
  /** The names of its buttons other than the target, if it holds the target. */
  buttons: string[];
  hasFields: boolean;
}

let pointer: [number, number] | undefined;

export function notePointer({ clientX, clientY }: MouseEvent): void {
  pointer = [clientX, clientY];
}

/** Asking for `:hover` would search the whole page. */
function hovered(): Set<Element> {
  return new Set(ancestry(pointer ? elementAt(...pointer) : null));
}

/** What a sight that has gone was wrapped around, if it had nothing else to show. */
function popupInside(sight: Sight): Sight | undefined {
  if (isPopup(sight)) return sight;
  if (ownText(sight) || sight.element.matches(CONTROL)) return undefined;
  const inner = childSights(sight).filter(textOf).map(popupInside);
  return inner.every(Boolean) ? inner[0] : undefined;
}

function hasClosed(popup: Sight): boolean {
  const now = sightOf(popup.place.element);
  return Boolean(textOf(popup)) && !(now && someSight(now, hasContent));
}

export class Layout {
  private readonly formerFocus = focusedElement();
  private readonly formerAreas: Set<Element>;
  private readonly wasHovered = hovered();
  private readonly expanded = selectAll("[aria-expanded=true]").filter((each) =>
    each.matches(`[aria-haspopup],${FIELD}`),
  );
  private readonly popups = new Map<Sight, Popup>();
  /** The pop-up that the target is in, if a step opened one. */
  readonly holder: Sight | undefined;
  /** Whether the target is in the list of a select, with or without the role of an option. */
  readonly isOption: boolean;

  constructor(
    private readonly target: () => Element | undefined,
    private readonly log: StepLog,
  ) {
    this.formerAreas = new Set(ancestry(target() ?? null));
    const sights = [...this.formerAreas].flatMap((each) => sightOf(each) ?? []);
    this.holder = sights.find(isPopup);
    const trigger = this.holder && openingOf(this.holder.place)?.trigger?.element;
    const isPlain = !closest(target() ?? null, `${BUTTON},${FIELD}`);
    this.isOption = Boolean(isPlain && trigger && closest(trigger, CHOOSER));
  }

  /** The target and what has or had the focus, whose styling changes whatever they do. */
  isHandled(element: Element): boolean {
    const handled = [this.target(), this.formerFocus, focusedElement()];
    return handled.some((each) => each && isWithin(element, faceOf(each)));
  }

  holdsTarget(element: Element): boolean {
    return this.formerAreas.has(element);
  }

  /** The pop-up from before the step whose closing this entry is part of. */
  closedPopup(entry: Entry): Sight | undefined {
    const chain = [entry, ...entry.trail].map((pair) => pair.before).reverse();
    const inside = entry.facet === "disappeared" ? popupInside(entry.before) : undefined;
    const firstNew = chain.findIndex(({ place }) => this.log.isNew(place));
    const old = firstNew < 0 ? [...chain, ...(inside ? [inside] : [])] : chain.slice(0, firstNew);
    const face = this.target() && faceOf(this.target() as Element);
    const isOfFace = ({ element }: Sight) => isWithin(element, face) && !element.matches(LIST);
    return old.find((sight) => isPopup(sight) && hasClosed(sight) && !isOfFace(sight));
  }

  describe(popup: Sight): Popup {
    const known = this.popups.get(popup);
    if (known) return known;
    const target = this.target();
    const has = (selector: string) => someSight(popup, ({ element }) => element.matches(selector));
    const holdsTarget = this.formerAreas.has(popup.element);
    const trigger = openingOf(popup.place)?.trigger?.element;
    const isChoice =
      this.isOption || [...this.formerAreas].some((each) => each.matches(CHOICE) && isInside(each));
    const isList = holdsTarget
      ? isChoice && !(has(DIALOG) && has(FIELD) && !target?.matches(OPTION))
      : has(`${CHOICE},[role~=tooltip]`) && !has("[aria-modal=true],dialog");
    function isInside(element: Element): boolean {
      return someSight(popup, (each) => each.element === element);
    }
    const others = holdsTarget
      ? buttonsIn(popup).filter((each) => !this.formerAreas.has(each))
      : [];
    const described: Popup = {
      kind: isList ? "list" : "dialog",
      holdsTarget,
      isOfTarget: Boolean(target && !holdsTarget && this.isTrigger(target, trigger, popup)),
      wasOpened: Boolean(trigger),
      buttons: others
        .slice(0, MOST_BUTTONS)
        .map((each) => collapse(each.textContent) || nameOf(each)),
      hasFields: has(FIELD),
    };
    this.popups.set(popup, described);
    return described;
  }

  isTrigger(target: Element, trigger: Element | undefined, opened: Sight): boolean {
    const control = closest(target, CONTROL) ?? target;
    const isControlled = (each: Element) => someSight(opened, ({ element }) => element === each);
    if (control.ariaControlsElements?.some(isControlled)) return true;
    if (!trigger) return false;
    // A field's own arrow closes its list too, but a button that only stands beside it does not.
    const widget = widgetOf(trigger);
    const isBeside = control.matches(CONTROL) && Boolean(textOf(sightOf(control)));
    return isWithin(target, faceOf(trigger)) || (isWithin(target, widget) && !isBeside);
  }

  /** Where each entry lies as things stand now. `closed` are the pop-ups that have closed. */
  areasOf(entries: Entry[], closed: Sight[]): Area[][] {
    const [target, focused] = [this.target(), focusedElement()];
    const isChoosing = this.isOption || Boolean(this.holder && closest(target ?? null, CHOICE));
    const openings = [...(this.holder ? [this.holder] : []), ...closed].flatMap((popup) => {
      const isClosedOrList = closed.includes(popup) || isChoosing;
      return (isClosedOrList && openingOf(popup.place)) || [];
    });
    const triggers = openings.flatMap(({ trigger, shown }) => {
      const widget = trigger?.element.isConnected && widgetOf(trigger.element);
      const isRestored = widget && piecesShownBy(sightOf(widget)).join(" ") === shown;
      return widget ? [{ widget, isRestored }] : [];
    });
    const collapsed = this.expanded.filter(
      (each) => each.isConnected && (each.ariaExpanded !== "true" || isChoosing),
    );
    const byState = closed.length || isChoosing ? collapsed.map((each) => widgetOf(each)) : [];
    const widgets = [...triggers.map(({ widget }) => widget), ...byState];
    const former = this.formerFocus && (places.get(this.formerFocus)?.element ?? this.formerFocus);
    const moved = former === focused ? [] : [former, focused].filter((each) => each !== null);
    const left = moved.length && former && !this.formerAreas.has(former) ? former : undefined;
    const now = hovered();
    const swept = [...now, ...this.wasHovered].filter(
      (each) => now.has(each) !== this.wasHovered.has(each) && !isMostOfPage(each),
    );
    const boxes: [Area, (Element | null | undefined)[]][] = [
      ["target", target ? [faceOf(target), ...((target as HTMLInputElement).labels ?? [])] : []],
      ["tab-list", [target && closest(target, "[role~=tab]") && tabListOf(target)]],
      ["trigger", widgets],
      ["restored-trigger", triggers.filter((each) => each.isRestored).map(({ widget }) => widget)],
      ["beside-trigger", widgets.map(stripAround)],
      ["left-field", [left && widgetOf(left, target)]],
      ["focus", moved.map((each) => widgetOf(each))],
      ["pointer", swept],
    ];
    const aroundFocus = new Set(moved.flatMap(ancestry).filter((each) => !isMostOfPage(each)));
    return entries.map((entry) => {
      const chain = new Set([entry, ...entry.trail].map((pair) => pair.after.element));
      // What appears under the pointer was not brought by its own hover styling.
      const isIn = (area: Area, box: Element) =>
        chain.has(box) && !(area === "pointer" && isPresence(entry) && box === entry.after.element);
      const areas = boxes
        .filter(([area, elements]) => elements.some((each) => each && isIn(area, each)))
        .map(([area]) => area);
      const isAround = aroundFocus.has(entry.after.element) && !areas.includes("focus");
      return isAround ? [...areas, "focus"] : areas;
    });
  }
}

/** The strip of tabs, with the bar that slides under the chosen one. */
function tabListOf(tab: Element): Element {
  const list = closest(tab, "[role~=tablist]") ?? faceOf(tab);
  const isOnlyStrip = (outer: Element) => textOf(sightOf(outer)) === textOf(sightOf(list));
  return ancestry(list).findLast((each) => each !== document.body && isOnlyStrip(each)) ?? list;
}
