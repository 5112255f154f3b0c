/** Weighs the changes seen during one step: which are its effects, and which need more watching. */

import type { Gesture, Workload } from "../../shared/protocol";
import { CONTROL, isEditable } from "../controls";
import { focusedElement, isWithin } from "../dom";
import { type Delta, diff, isPresence } from "../seeing/diff";
import { BOX, differences, generatedText, hasContent, LOOK, paints } from "../seeing/look";
import { type Change, mirror, sightOf } from "../seeing/mirror";
import { ownText, type Place, type Sight, someSight } from "../seeing/sight";
import {
  type Habit,
  Habits,
  habits,
  isClockTick,
  isForeign,
  isReset,
  isTimeOfDay,
  placeOf,
  strideOf,
} from "./habits";

/** Long enough to see a clock's next second. */
export const SHORTEST_WATCH = 1100;
/** A place that has kept still for so long is no clock. */
const LONG_STILL = 2500;
const BRIEFEST_GLIMPSE = 50;
const MOST_CHANGES = 20_000;
const CARET = 3;
const RING = ["outline", "boxShadow"].map((name) => LOOK.indexOf(name));

/** `incidental` is told beside an effect, but is none by itself. */
export enum Weight {
  none,
  incidental,
  doubtful,
  effect,
}

export interface Weighed extends Delta {
  weight: Weight;
  /** It came and went; `replaced` if other text took its place. */
  transient?: "gone" | "replaced";
  /** It used to change by itself, and the step stopped that. */
  hasStopped?: boolean;
}

interface Noted extends Change {
  /** Seen between the press and the click, when press styling is on. */
  isPressing: boolean;
  isUsual: boolean;
}

export class Trial {
  readonly since = performance.now();
  /** What came and went before this was only the input's own doing, such as a drag's ghost. */
  lastInput = 0;
  isPressing = false;
  private liveLoops: number[] = [];
  /** The habits of the loops that the step cancelled, and when that was seen. */
  private readonly stopped = new Map<Habit, number>();
  private readonly lastChanged = new Map<Place, number>();
  private readonly baseline = mirror.sight;
  private readonly changes: Noted[] = [];
  private readonly byPlace = new Map<Place, Noted[]>();
  private readonly recurring = new Habits();

  constructor(
    readonly gesture: Gesture,
    /** The target and what had the focus, whose styling changes whatever they do. */
    private readonly handled: () => Element[],
  ) {}

  noteLoops({ liveLoops, stoppedLoops }: Workload): void {
    this.liveLoops = liveLoops;
    for (const habit of stoppedLoops.flatMap((loop) => habits.drivenBy(loop))) {
      if (!this.stopped.has(habit)) this.stopped.set(habit, mirror.readAt);
    }
  }

  note(change: Change): void {
    if (this.stopped.size) this.lastChanged.set(placeOf(change), change.at);
    const isOwn = !isForeign(change);
    const isUsual = habits.isUsual(change);
    if (!isOwn) (isUsual ? habits : this.recurring).learn(change);
    if (this.changes.length >= MOST_CHANGES || (isUsual && !isOwn)) return;
    // What fills a container that is itself new is part of that container's appearing.
    const containers = change.trail
      .map((pair) => pair.after.place)
      .filter((place) => this.isNew(place));
    const maker = containers[0] && this.byPlace.get(containers[0])?.[0];
    const blame = !isOwn && maker?.blame.origin === "hover" ? maker.blame : change.blame;
    const noted = { ...change, blame, isUsual, isPressing: this.isPressing };
    this.changes.push(noted);
    for (const place of [change.after.place, ...containers]) {
      this.byPlace.get(place)?.push(noted) ?? this.byPlace.set(place, [noted]);
    }
  }

  private isNew(place: Place): boolean {
    return this.byPlace.get(place)?.[0]?.facet === "appeared";
  }

  /** Passes on what turned out to move by itself. */
  close(): void {
    for (const change of this.changes.filter(isForeign)) {
      const weight = this.weigh(change);
      if (weight === Weight.none) habits.learn(change);
      if (weight === Weight.doubtful) placeOf(change).stirred = change.at;
    }
  }

  findings(): Weighed[] {
    const net = this.baseline && mirror.sight ? diff(this.baseline, mirror.sight, false) : [];
    const lasting = net.map((delta) => ({ ...delta, weight: this.weighNet(delta) }));
    const all = [...lasting, ...this.transients(), ...this.standstills()];
    return all.filter(({ weight }) => weight !== Weight.none);
  }

  /** Whether a change is in doubt that is likely the step's, and so is worth waiting to tell. */
  hasLikelyChange(): boolean {
    return this.changes.some((each) => each.blame.isShared && this.weigh(each) === Weight.doubtful);
  }

  /** A loop that is only restarted changes its place again within its period. */
  private standstills(): Weighed[] {
    return [...this.stopped].flatMap(([{ places, gap, last }, since]) => {
      const sight = [...places].map(({ element }) => sightOf(element)).find(Boolean);
      const wasMoving = gap < LONG_STILL && last > this.since - 2 * gap;
      if (!sight || !wasMoving || [...places].some((place) => this.lastChanged.has(place)))
        return [];
      const isSure = mirror.readAt > since + Math.max(SHORTEST_WATCH, 1.5 * gap);
      const weight = isSure ? Weight.effect : Weight.doubtful;
      return [{ facet: "text", before: sight, after: sight, trail: [], weight, hasStopped: true }];
    });
  }

  private weighNet(delta: Delta): Weight {
    if (!this.isPerceptible(delta)) return Weight.none;
    const own = this.byPlace.get(delta.after.place) ?? [];
    const former =
      delta.before.place === delta.after.place ? [] : this.byPlace.get(delta.before.place);
    const around = delta.trail.flatMap(
      (pair) => this.byPlace.get(pair.after.place)?.slice(0, 1) ?? [],
    );
    const related = [...own, ...(former ?? []), ...around.filter(isPresence)].filter(
      (change) => isPresence(delta) || isPresence(change) || change.facet === delta.facet,
    );
    const counted = delta.facet === "look" ? this.lastingLooks(delta, related) : related;
    const weight = counted.reduce(
      (most, change) => Math.max(most, this.weigh(change)),
      Weight.none,
    );
    return delta.facet === "look" && !this.isBeyondStyling(delta, counted) ? Weight.none : weight;
  }

  /** Those whose doing is still there: a press that was undone explains no focus ring. */
  private lastingLooks({ before, after }: Delta, changes: Noted[]): Noted[] {
    const first = new Map<number, string | undefined>();
    return changes.filter((change) => {
      if (this.weigh(change) === Weight.none) return false;
      const lasts = (entry: number) => {
        if (!first.has(entry)) first.set(entry, change.before.look?.[entry]);
        const now = after.look?.[entry];
        return now !== first.get(entry) && now !== before.look?.[entry];
      };
      return change.facet !== "look" || change.entries.filter(lasts).length > 0;
    });
  }

  private isBeyondStyling(delta: Delta, changes: Noted[]): boolean {
    const { element } = delta.after;
    const isInside = this.isHandled(element);
    if (this.gesture === "hover") {
      const revealed = generatedText(delta.after);
      return /\p{L}/u.test(revealed) && revealed !== generatedText(delta.before);
    }
    const isRedressed = [delta, ...delta.trail].some(
      (pair) => pair.before.dress !== pair.after.dress,
    );
    return changes.some(({ blame, isGuessed, isPressing, entries }) => {
      if (isGuessed || !isInside) return !isInside;
      const isRing = entries.every((entry) => RING.includes(entry));
      if (isPressing) return isRedressed && !isRing;
      // A clock's render may write the target's attributes anew, just as its ring comes on.
      return isRedressed || !isRing || blame.origin === "step";
    });
  }

  isHandled(element: Element): boolean {
    return this.handled().some((handled) => isWithin(element, handled));
  }

  private isPerceptible(delta: Delta): boolean {
    const { facet, before, after } = delta;
    const isUndone = facet === "disappeared" || (facet === "text" && !ownText(after));
    if (isUndone && [delta, ...delta.trail].some(isTooltip)) return false;
    if (facet === "look")
      return !isEmptyGrowth(delta) && (someSight(after, paints) || paints(before));
    if (!isPresence(delta)) return true;
    if (isCaret(after)) return false;
    // A ripple has paint but no content, and may be left where it spread.
    const isRipple =
      this.isHandled(after.element) && !after.element.matches(CONTROL) && isOverlay(after);
    return someSight(after, isRipple ? hasContent : paints);
  }

  private weigh(change: Noted): Weight {
    const { origin } = change.blame;
    if (origin === "focus") return weighFocus(change);
    if (origin === "loop" || origin === "unknown") return this.weighUnclaimed(change);
    if (origin !== "step") return Weight.none;
    const isTick = strideOf(change) !== undefined;
    if (change.isUsual && (isTick || (change.isMixed && change.facet !== "scroll"))) {
      return change.facet === "value" && this.isHandled(change.after.element)
        ? Weight.effect
        : Weight.none;
    }
    // The step's code may have drawn a clock that has not yet been seen to tick.
    const isYoung = this.stillness(change) < LONG_STILL;
    const mayBeClock = isTick && isYoung && (change.isMixed || isTimeOfDay(change));
    const isSuspect =
      mayBeClock && this.liveLoops.length > 0 && !this.isHandled(change.after.element);
    if (!isSuspect) return Weight.effect;
    const later = this.recurring.of(change);
    const watched = this.afterWatch(change, change.at);
    if (!later || later.last <= change.at) return watched;
    if (!isReset(change, later)) return Weight.none;
    // One or two ticks may go the same way by chance.
    if (later.strides.length > 2) return Weight.effect;
    return watched === Weight.doubtful ? watched : Weight.none;
  }

  private weighUnclaimed(change: Noted): Weight {
    const { loop, period = 0 } = change.blame;
    // A loop that has ended was something older running out, and not the page's way of drawing.
    if (loop !== undefined && !this.liveLoops.includes(loop)) return Weight.none;
    const old = habits.of(change);
    if (isClockTick(change, old)) return Weight.none;
    const { count = 1, gap = 0, last = change.at, shapes } = this.recurring.of(change) ?? {};
    const isEachRound = (time: number) => period > 0 && time < 1.5 * period;
    if (old?.count === 1 && isEachRound(change.at - old.last)) return Weight.none;
    if (this.isFirstRound(change)) return Weight.none;
    if (count < 2) return this.afterWatch(change, last);
    if (this.stillness(change) > 3 * Math.max(gap, period) + 200) return Weight.effect;
    const recurs = count > 2 || shapes?.size === 1 || isEachRound(gap);
    return recurs ? Weight.none : this.afterWatch(change, last);
  }

  /** A loop's first value makes its element appear, and the later ones change its text. */
  private isFirstRound(change: Change): boolean {
    if (change.facet !== "appeared" || this.stillness(change) > LONG_STILL) return false;
    const text = { ...change, facet: "text" } as const;
    return (habits.of(text)?.count ?? 0) + (this.recurring.of(text)?.count ?? 0) > 1;
  }

  /** For how long before the step its place had kept still. */
  private stillness(change: Change): number {
    const { born, stirred = 0 } = placeOf(change);
    return this.since - Math.max(born, stirred, habits.of(change)?.last ?? 0);
  }

  private afterWatch({ blame }: Change, last: number): Weight {
    const watch = Math.max(SHORTEST_WATCH, 1.2 * (blame.period ?? 0) + 100);
    return mirror.readAt > last + watch ? Weight.effect : Weight.doubtful;
  }

  private transients(): Weighed[] {
    return this.changes.slice(0, 500).flatMap((change) => {
      if (change.at < this.lastInput || !this.isGlimpse(change)) return [];
      const ending = this.endingOf(change);
      if (!ending || ending.at - change.at < BRIEFEST_GLIMPSE) return [];
      const first = this.byPlace
        .get(change.after.place)
        ?.find(({ facet }) => facet === change.facet);
      if (!isPresence(change) && first && isUndoing(change, first)) return [];
      const next = ending.facet === "text" ? ownText(ending.after) : "";
      const isReplaced = Boolean(next) && (isPresence(change) || next !== ownText(change.before));
      const weight = this.weigh(change);
      return [{ ...change, weight, transient: isReplaced ? "replaced" : "gone" } as const];
    });
  }

  private isGlimpse(change: Noted): boolean {
    const { facet, after, isGuessed, entries } = change;
    const isOwn = this.isHandled(after.element);
    if (facet === "look") {
      const isMoveOnly = entries.every((entry) => entry === BOX);
      const isStyling = isOwn || isGuessed || change.isPressing || this.isNew(after.place);
      const isRipple = isOverlay(after) && !someSight(after, hasContent);
      return !isStyling && !isMoveOnly && !isRipple && this.isPerceptible(change);
    }
    // Ripples are also drawn outside of their control, at the pointer.
    if (facet === "appeared" && !isCaret(after))
      return someSight(after, isOwn || isOverlay(after) ? hasContent : paints);
    if (facet === "text") return Boolean(ownText(after));
    return facet === "states" ? !change.isPressing : facet === "picture";
  }

  private endingOf(change: Noted): Noted | undefined {
    const places = [change, ...change.trail].map((pair) => pair.after.place);
    const ends = (later: Noted) =>
      later.facet === "disappeared" ||
      (later.after.place === places[0] &&
        later.facet === (isPresence(change) ? "text" : change.facet));
    return places
      .flatMap(
        (place) => this.byPlace.get(place)?.filter((each) => each.after.place === place) ?? [],
      )
      .filter((later) => later.at > change.at && ends(later))
      .sort((a, b) => a.at - b.at)[0];
  }
}

function isTooltip({ after }: { after: Sight }): boolean {
  return Boolean(after.place.byHover) || after.element.role === "tooltip";
}

/** A box that draws nothing and clips nothing can change its size unseen. */
function isEmptyGrowth({ before, after }: Delta): boolean {
  const corner = (sight: Sight) => String(sight.look?.[BOX]?.split(",").slice(0, 2));
  const isResized = String(differences(before, after)) === String(BOX);
  const isUnseen = after.element.matches("html,body") || !(paints(after) || after.scroll);
  return isResized && isUnseen && corner(before) === corner(after);
}

/** An editor's own, which comes with the focus and then blinks. */
function isCaret(sight: Sight): boolean {
  const isBroad = (each: Sight) => paints(each) && Number(each.look?.[BOX]?.split(",")[2]) > CARET;
  const focused = focusedElement();
  if (!focused || !isEditable(focused)) return false;
  return !someSight(sight, (each) => hasContent(each) || isBroad(each));
}

function isOverlay(sight: Sight): boolean {
  return !sight.element.isConnected || getComputedStyle(sight.element).position === "absolute";
}

/** A menu that opens or closes with the focus is an effect; a hint or a ring is not. */
function weighFocus(change: Change): Weight {
  if (change.facet === "look" || change.facet === "scroll") return Weight.none;
  const hasControls = someSight(change.after, ({ element }) => element.matches(CONTROL));
  return isPresence(change) && hasControls ? Weight.effect : Weight.incidental;
}

/** Whether it only puts back what was there before the step. */
function isUndoing({ facet, after }: Change, { before }: Change): boolean {
  if (facet === "text") return ownText(after) === ownText(before);
  if (facet === "look") return String(after.look) === String(before.look);
  return after.states === before.states && after.picture === before.picture;
}
