/** The changes seen during one step, and the differences that they add up to. */

import { isOwn, type Workload } from "../../shared/protocol";
import { isEditable } from "../controls";
import { focusedElement } from "../dom";
import { type Delta, diff, isPresence } from "../seeing/diff";
import { BOX, differences, hasContent, paints } from "../seeing/look";
import { type Change, mirror, sightOf } from "../seeing/mirror";
import { ownText, type Place, type Sight, someSight } from "../seeing/sight";
import { type Habit, Habits, habits, isForeign, placeOf } from "./habits";

const BRIEFEST_GLIMPSE = 50;
const MOST_CHANGES = 20_000;
const MOST_GLIMPSES = 500;
const CARET = 3;

export interface Logged extends Change {
  isUsual: boolean;
  /** The habit of its place as it was before this change. */
  habit?: Habit;
}

/** A difference between the page before the step and now, or one that came and went. */
export interface Entry extends Delta {
  /** The changes that brought it about. */
  changes: Logged[];
  /** It came and went; `replaced` if other text took its place. */
  transient?: "gone" | "replaced";
  /** It used to change by itself, and the step stopped the loop that changed it. */
  stopped?: { habit: Habit; since: number };
}

export class StepLog {
  readonly since = performance.now();
  readonly baseline = mirror.sight;
  /** The changes that nothing ties to the step, which may turn out to have a rhythm. */
  readonly recurring = new Habits();
  /** What came and went before this was only the input's own doing, such as a drag's ghost. */
  lastInput = 0;
  /** The habits of the loops that the step cancelled, and when that was seen. */
  private readonly stopped = new Map<Habit, number>();
  private readonly changedSinceStop = new Set<Place>();
  private readonly changes: Logged[] = [];
  private readonly byPlace = new Map<Place, Logged[]>();

  noteLoops({ stoppedLoops }: Workload): void {
    for (const habit of stoppedLoops.flatMap((loop) => habits.drivenBy(loop))) {
      if (!this.stopped.has(habit)) this.stopped.set(habit, mirror.readAt);
    }
  }

  add(change: Change): void {
    if (this.stopped.size) this.changedSinceStop.add(placeOf(change));
    const [isUsual, known] = [habits.isUsual(change), habits.of(change)];
    const habit = known && { ...known };
    if (isForeign(change)) (isUsual ? habits : this.recurring).learn(change);
    // One round of a habit says all that the rest would.
    const isRepeat = isUsual && isForeign(change) && this.byPlace.has(change.after.place);
    if (this.changes.length >= MOST_CHANGES || isRepeat) return;
    // What fills a container that is itself new is part of that container's appearing.
    const containers = change.trail
      .map((pair) => pair.after.place)
      .filter((place) => this.isNew(place));
    const maker = containers[0] && this.byPlace.get(containers[0])?.[0];
    const blame = isForeign(change) && maker?.blame.origin === "hover" ? maker.blame : change.blame;
    const logged = { ...change, blame, isUsual, habit };
    this.changes.push(logged);
    for (const place of [change.after.place, ...containers]) {
      this.byPlace.get(place)?.push(logged) ?? this.byPlace.set(place, [logged]);
    }
  }

  isNew(place: Place): boolean {
    return this.byPlace.get(place)?.[0]?.facet === "appeared";
  }

  /** Learns what moved by itself. The judge has kept some entries as results, or as in doubt. */
  close(kept: Entry[]): void {
    const isKept = new Set(kept.flatMap((entry) => entry.changes.map(placeOf)));
    for (const change of this.changes.filter((each) => isForeign(each) && !each.isUsual)) {
      if (isKept.has(placeOf(change))) placeOf(change).stirred = change.at;
      else habits.learn(change);
    }
  }

  entries(): Entry[] {
    const net = this.baseline && mirror.sight ? diff(this.baseline, mirror.sight, false) : [];
    const lasting = net
      .filter(isPerceptible)
      .map((delta) => ({ ...delta, changes: this.changesBehind(delta) }))
      .filter(({ changes }) => changes.length);
    return [...lasting, ...this.transients(), ...this.standstills()];
  }

  private changesBehind(delta: Delta): Logged[] {
    const own = this.byPlace.get(delta.after.place) ?? [];
    const former =
      delta.before.place === delta.after.place ? [] : this.byPlace.get(delta.before.place);
    const around = delta.trail.flatMap(
      (pair) => this.byPlace.get(pair.after.place)?.slice(0, 1) ?? [],
    );
    const related = [...own, ...(former ?? []), ...around.filter(isPresence)].filter(
      (change) => isPresence(delta) || isPresence(change) || change.facet === delta.facet,
    );
    if (delta.facet === "look") return lastingLooks(delta, related);
    // Whoever only restyled it did not bring it or take it away.
    const deciding = isPresence(delta) ? related.filter(({ facet }) => facet !== "look") : related;
    return deciding.length ? deciding : related;
  }

  /** A loop that is only restarted changes its place again. */
  private standstills(): Entry[] {
    return [...this.stopped].flatMap(([habit, since]) => {
      const places = [...habit.places];
      const sight = places.map(({ element }) => sightOf(element)).find(Boolean);
      const wasMoving = habit.last > this.since - 2 * habit.gap;
      if (!sight || !wasMoving || places.some((place) => this.changedSinceStop.has(place)))
        return [];
      const delta: Delta = { facet: "text", before: sight, after: sight, trail: [] };
      return [{ ...delta, changes: [], stopped: { habit, since } }];
    });
  }

  private transients(): Entry[] {
    return this.changes.slice(0, MOST_GLIMPSES).flatMap((change) => {
      if (change.at < this.lastInput || !this.isGlimpse(change)) return [];
      const ending = this.endingOf(change);
      if (!ending || ending.at - change.at < BRIEFEST_GLIMPSE) return [];
      const first = this.byPlace
        .get(change.after.place)
        ?.find(({ facet }) => facet === change.facet);
      if (!isPresence(change) && first && isUndoing(change, first)) return [];
      const next = ending.facet === "text" ? ownText(ending.after) : "";
      const isReplaced = Boolean(next) && (isPresence(change) || next !== ownText(change.before));
      return [{ ...change, changes: [change], transient: isReplaced ? "replaced" : "gone" }];
    });
  }

  private isGlimpse(change: Logged): boolean {
    const { facet, after, isGuessed, entries } = change;
    if (facet === "look") {
      const isMoveOnly = entries.every((entry) => entry === BOX);
      return !isGuessed && !isMoveOnly && !this.isNew(after.place) && isPerceptible(change);
    }
    if (facet === "text") return Boolean(ownText(after));
    return facet === "appeared" ? isPerceptible(change) : facet === "states" || facet === "picture";
  }

  private endingOf(change: Logged): Logged | undefined {
    const places = [change, ...change.trail].map((pair) => pair.after.place);
    const ends = (later: Logged) =>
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

/** Those whose doing is still there: a press that was undone explains no focus ring. */
function lastingLooks({ before, after }: Delta, changes: Logged[]): Logged[] {
  const beforeOwn = new Map<number, string | undefined>();
  return changes.flatMap((change) => {
    if (change.facet !== "look") return [change];
    const entries = change.entries.filter((entry) => {
      const now = after.look?.[entry];
      if (!isOwn(change.blame)) return now !== before.look?.[entry];
      if (!beforeOwn.has(entry)) beforeOwn.set(entry, change.before.look?.[entry]);
      return now !== before.look?.[entry] && now !== beforeOwn.get(entry);
    });
    return entries.length ? [{ ...change, entries }] : [];
  });
}

function isPerceptible(delta: Delta): boolean {
  const { facet, before, after } = delta;
  if (facet === "look")
    return !isEmptyGrowth(delta) && (someSight(after, paints) || paints(before));
  return !isPresence(delta) || (someSight(after, paints) && !isCaret(after));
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

/** Whether it only puts back what was there before the step. */
function isUndoing({ facet, after }: Change, { before }: Change): boolean {
  if (facet === "text") return ownText(after) === ownText(before);
  if (facet === "look") return String(after.look) === String(before.look);
  return after.states === before.states && after.picture === before.picture;
}
