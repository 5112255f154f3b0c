/** All that must be known of a target before input is sent to it. */

import { BUTTON, CONTROL, isDisabled, isPassword, isReadOnly, secretKind } from "../controls";
import { type Described, describe } from "../describe";
import { elementAt, isWithin, nextFrame, selectAll } from "../dom";
import { fromFrame } from "../frames";
import { sample } from "../judging/watch";
import { boxOf, hasArea } from "../seeing/boxes";
import { sightOf } from "../seeing/mirror";
import { fileInputOf, type Kind, kindOf } from "./fields";
import { exposed, type Point, probe, type Reach, scrollTo, standIn, wholeCover } from "./reach";

const MOST_WAYS_OUT = 20;

export interface Spot {
  point?: Point;
  box?: number[];
  cover?: Described;
  /** The cover's buttons. */
  waysOut?: Described[];
  isHidden: boolean;
  hasScrolled: boolean;
}

export interface Facts {
  element: Described;
  kind: Kind;
  isControl: boolean;
  isDisabled: boolean;
  isReadOnly: boolean;
  isPassword: boolean;
  secretKind: string;
  hasFileInput: boolean;
}

export function factsOf(element: Element): Facts {
  const sight = sightOf(element);
  return {
    element: describe(element, true),
    kind: kindOf(element),
    isControl: element.matches(CONTROL) || Boolean(sight?.clickable),
    isDisabled: isDisabled(element),
    isReadOnly: isReadOnly(element),
    isPassword: isPassword(element),
    secretKind: secretKind(element),
    hasFileInput: Boolean(fileInputOf(element)),
  };
}

async function spotBy(element: Element, look: () => Reach, scroll: () => void): Promise<Spot> {
  if (!sightOf(standIn(element))) return { isHidden: true, hasScrolled: false };
  let reach = look();
  const before = String(boxOf(standIn(element)));
  if (!reach.point) scroll();
  const hasScrolled = String(boxOf(standIn(element))) !== before;
  if (hasScrolled) {
    // The page's own answer to the scrolling must come before the step's baseline.
    await nextFrame();
    sample("hover");
    reach = look();
  }
  const spot = { point: reach.point, box: boxOf(standIn(element)), isHidden: false, hasScrolled };
  // What is inert lets the pointer through to whatever lies behind it.
  if (!reach.cover || isBehind(reach.cover, element)) return spot;
  const cover = wholeCover(reach.cover, element);
  const buttons = selectAll(BUTTON).filter((each) => isWithin(each, cover) && sightOf(each));
  const waysOut = buttons.slice(0, MOST_WAYS_OUT).map((each) => describe(each));
  return { ...spot, cover: describe(cover), waysOut };
}

function isBehind(hit: Element, element: Element): boolean {
  const isVeiled = ["::before", "::after"].some((part) => {
    const { content, position } = getComputedStyle(hit, part);
    return content !== "none" && position !== "static";
  });
  return isWithin(element, hit) && !isVeiled;
}

export async function middleOf(element: Element): Promise<Point> {
  const shown = () => exposed(element, element.getBoundingClientRect());
  if (!hasArea(shown())) {
    scrollTo(element);
    sample("hover");
    await nextFrame();
    sample("hover");
  }
  const { left, top, right, bottom } = shown();
  return [(left + right) / 2, (top + bottom) / 2];
}

export async function spotOf(
  element: Element,
  needsPointer: boolean,
  pixel: Point | null,
  mayScroll: boolean,
): Promise<Spot> {
  if (pixel) return { point: pixel, box: boxOf(element), isHidden: false, hasScrolled: false };
  return spotBy(
    element,
    () => probe(element, needsPointer),
    () => mayScroll && scrollTo(element),
  );
}

/** Carries a point and a box of a frame out into this document, scrolling to it if need be. */
export async function spotThrough(owner: Element, inner: Point, box: number[]): Promise<Spot> {
  const look = (): Reach => {
    const point = fromFrame(owner, inner);
    const hit = elementAt(...point);
    return hit === owner ? { point } : { cover: hit ?? undefined };
  };
  const scroll = () => {
    scrollTo(owner);
    const [x, y] = fromFrame(owner, inner);
    if (!look().point)
      scrollBy({ left: x - innerWidth / 2, top: y - innerHeight / 2, behavior: "instant" });
  };
  const spot = await spotBy(owner, look, scroll);
  const [x = 0, y = 0, ...size] = box;
  return { ...spot, box: [...fromFrame(owner, [x, y]), ...size] };
}
