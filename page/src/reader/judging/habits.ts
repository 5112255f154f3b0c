/** What moves by itself: for each part of the page, the kind of change that it keeps making. */

import { isPresence } from "../seeing/diff";
import type { Change } from "../seeing/mirror";
import { ownText, type Place, pathOf, textOf } from "../seeing/sight";

const STREAM_PAUSE = 500;
const MOST_HABITS = 2000;
const MOST_EXAMPLES = 50;
const SHORTEST_MEMORY = 10_000;

export interface Habit {
  places: Set<Place>;
  shapes: Set<string>;
  /** In how many readings it was seen, when last, and the longest gap between two. */
  count: number;
  last: number;
  gap: number;
  /** How often only its number has changed, and whether that has gone up, down or both ways. */
  ticks: number;
  directions: Set<number>;
  loop?: number;
  /** It has been seen at a time when no step awaited an answer. */
  isUnasked?: boolean;
}

export function maskNumbers(text: string): string {
  return text.replace(/[-+−]?\d+([.,]\d+)*/g, "#");
}

/** Nothing ties it to a step or to the pointer, so it may be a habit. */
export function isForeign({ blame }: Change): boolean {
  return ["loop", "poll", "push", "unknown"].includes(blame.origin);
}

export function placeOf(change: Change): Place {
  return ((isPresence(change) && change.trail[0]) || change).after.place;
}

function texts({ facet, before, after }: Change): [string, string] | undefined {
  if (facet === "value") return [before.value ?? "", after.value ?? ""];
  return facet === "text" ? [ownText(before), ownText(after)] : undefined;
}

function shapeOf(change: Change): string {
  if (isPresence(change)) return maskNumbers(textOf(change.after).slice(0, 200));
  return maskNumbers(
    texts(change)?.[1].slice(0, 200) ?? change.entries.map((n) => n.toString(36)).join(""),
  );
}

/** If only a number changed, by how much. */
export function strideOf(change: Change): number | undefined {
  const [before, after] = texts(change) ?? [];
  if (!before || !after || maskNumbers(before) !== maskNumbers(after)) return undefined;
  const digits = (text: string) => Number(text.replace(/\D/g, "").slice(-15));
  return digits(after) - digits(before);
}

export class Habits {
  private readonly all = new Map<string, Habit>();

  private keyOf(change: Change): string {
    return `${pathOf(placeOf(change))} ${isPresence(change) ? "children" : change.facet}`;
  }

  /** The habit of the change's own place, or one that several of its like share. */
  of(change: Change): Habit | undefined {
    const habit = this.all.get(this.keyOf(change));
    if (!habit || change.at - habit.last > Math.max(SHORTEST_MEMORY, 5 * habit.gap))
      return undefined;
    const isShared = habit.places.size > 1 && habit.shapes.has(shapeOf(change));
    return habit.places.has(placeOf(change)) || isShared ? habit : undefined;
  }

  learn(change: Change): void {
    const key = this.keyOf(change);
    const habit: Habit = this.all.get(key) ?? {
      ...{ places: new Set(), shapes: new Set(), directions: new Set() },
      ...{ count: 0, last: 0, gap: 0, ticks: 0 },
    };
    if (this.all.size >= MOST_HABITS) this.all.delete(this.all.keys().next().value as string);
    this.all.set(key, habit);
    if (change.at !== habit.last) {
      if (habit.count) habit.gap = Math.max(habit.gap, change.at - habit.last);
      habit.count += 1;
      habit.last = change.at;
    }
    if (habit.places.size < MOST_EXAMPLES) habit.places.add(placeOf(change));
    if (habit.shapes.size < MOST_EXAMPLES) habit.shapes.add(shapeOf(change));
    const stride = strideOf(change);
    if (stride) {
      habit.ticks += 1;
      habit.directions.add(Math.sign(stride));
    }
    habit.loop = change.blame.loop;
    habit.isUnasked ||= !change.activity.followsRequest;
  }

  /** Whether its place has made this kind of change by itself, more than once. */
  isUsual(change: Change): boolean {
    const habit = this.of(change);
    if (!habit || habit.count < 2) return false;
    // An answer that streams in is no habit, once it has ended.
    const isNewAnswer = change.activity.followsRequest && change.at > habit.last + STREAM_PAUSE;
    if (isNewAnswer && !habit.isUnasked) return false;
    if (strideOf(change) !== undefined) return true;
    const isVaried = habit.shapes.size > 1 && habit.ticks < habit.count - 1;
    return isVaried || habit.shapes.has(shapeOf(change));
  }

  /** Whether the number in this place changes by itself. */
  ticks(place: Place): boolean {
    const habit = this.all.get(`${pathOf(place)} text`);
    return Boolean(habit?.ticks && (habit.places.has(place) || habit.places.size >= MOST_EXAMPLES));
  }

  drivenBy(loop: number): Habit[] {
    return [...this.all.values()].filter((habit) => habit.loop === loop && habit.count > 1);
  }
}

export const habits = new Habits();
