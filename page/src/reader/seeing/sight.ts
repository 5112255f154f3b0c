/** What a person could perceive of an element at one moment. Sights share unchanged subtrees. */

import { collapse } from "../dom";

/** A spot on the page. It outlives its element when the page draws the same thing anew. */
export interface Place {
  element: Element;
  parent?: Place;
  born: number;
  /** When it last changed in a step that ended before the cause was known. */
  stirred?: number;
  /** Hovering brought it, so its going is no effect. */
  byHover?: boolean;
  /** The step that last made it appear; null if it appeared by itself. */
  opening?: Opening | null;
}

export interface Opening {
  step: number;
  trigger: Place | undefined;
  /** What the trigger's widget showed before that step. */
  shown: string;
  /** The value that the trigger had, if a click opened it. */
  value?: string;
}

export interface Sight {
  element: Element;
  place: Place;
  /** Its visible text and children, in order. */
  parts: (string | Sight)[];
  /** How many sights it is made of. */
  size: number;
  /** False if only its descendants can be seen. */
  visible: boolean;
  inline: boolean;
  clickable: boolean;
  /** It is laid over the page, out of the flow. */
  floats: boolean;
  states: string;
  value: string | undefined;
  /** What an image or a canvas shows. */
  picture: string;
  /** Its offset, if it scrolls. */
  scroll: string;
  /** Its class and style attributes. */
  dress: string;
  /** The values of LOOK, if it is near enough to be looked at. */
  look: string[] | undefined;
  /** Read cheaply, as a far part of a long list. */
  rough: boolean;
  /** Something in it may be drawn far from its box, so it is never skipped. */
  restless: boolean;
  text?: string;
}

export const places = new WeakMap<Element, Place>();
/** Null for an element that was not visible when it, or its parent, was last read. */
export const latest = new WeakMap<Element, Sight | null>();

export function childSights(sight: Sight): Sight[] {
  return sight.parts.filter((part) => typeof part !== "string");
}

function rawText(sight: Sight): string {
  sight.text ??= sight.parts
    .map((part) => {
      if (typeof part === "string") return part;
      return part.inline ? rawText(part) : ` ${rawText(part)} `;
    })
    .join("");
  return sight.text;
}

export function textOf(sight: Sight | null | undefined): string {
  return sight ? collapse(rawText(sight)) : "";
}

export function ownText(sight: Sight): string {
  return collapse(sight.parts.filter((part) => typeof part === "string").join(" "));
}

/** Its text, less that of the descendants that match. */
export function textWithout(sight: Sight | null | undefined, selector: string): string {
  const pieces = (sight?.parts ?? []).map((part) => {
    if (typeof part === "string") return part;
    if (part.element.matches(selector)) return " ";
    return part.inline && part.size === 1 ? rawText(part) : ` ${textWithout(part, selector)} `;
  });
  return collapse(pieces.join(""));
}

export function someSight(sight: Sight, test: (each: Sight) => boolean): boolean {
  return (
    test(sight) || sight.parts.some((part) => typeof part !== "string" && someSight(part, test))
  );
}

/** Where a place is, in terms that its siblings share. */
export function pathOf(place: Place | undefined): string {
  if (!place) return "";
  const id = place.element.getAttribute("id")?.replace(/\d+/g, "") ?? "";
  return `${pathOf(place.parent)}/${place.element.localName}#${id}`;
}
