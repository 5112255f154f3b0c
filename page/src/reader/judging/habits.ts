/** What moves by itself: for each part of the page, the kind of change that it keeps making. */

import { isPresence } from "../seeing/diff";
import type { Change } from "../seeing/mirror";
import { ownText, type Place, pathOf, textOf } from "../seeing/sight";

const STREAM_PAUSE = 500;
const MOST_HABITS = 2000;
const MOST_EXAMPLES = 50;
const SHORTEST_MEMORY = 10_000;
const TIME = /\d:\d\d|\bago\b/;

export interface Habit {
  places: Set<Place>;
  shapes: Set<string>;
  /** In how many readings it was seen, when last, and the longest gap between two. */
  count: number;
  last: number;
  gap: number;
  /** By how much its number has gone up or down. */
  strides: number[];
  loop?: number;
  /** It has been seen at a time when no step awaited an answer. */
  isUnasked?: boolean;
}

export function maskNumbers(text: string): string {
  return text.replace(/[-+−]?\d+([.,]\d+)*/g, "#");
}

/** Nothing ties it to a step or to the pointer, so it may be a habit. */
export function isForeign({ blame }: Change): boolean {
  return ["loop", "feed", "unknown"].includes(blame.origin);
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

export function isTimeOfDay(change: Change): boolean {
  return strideOf(change) !== undefined && TIME.test(texts(change)?.[1] ?? "");
}

/** A time that moves for the first time, or that a timer moves on the way that it went before. */
export function isClockTick(change: Change, habit: Habit | undefined): boolean {
  if (!isTimeOfDay(change)) return false;
  const [first] = habit?.strides ?? [];
  if (first === undefined) return true;
  return Boolean(change.blame.period) && Math.sign(first) === Math.sign(strideOf(change) ?? 0);
}

/** A leap against the way that the number has gone since. */
export function isReset(change: Change, { strides }: Habit): boolean {
  const leap = strideOf(change) ?? 0;
  const isAgainst = (each: number) => each * leap < 0 && 4 * Math.abs(each) < Math.abs(leap);
  return !isTimeOfDay(change) && strides.length > 0 && strides.every(isAgainst);
}

/** A counter that is reset, or jumps, has not just ticked. */
function isUsualStride(change: Change, stride: number, { strides, last, gap }: Habit): boolean {
  const isOneWay = strides.every((each) => Math.sign(each) === Math.sign(strides[0] ?? 0));
  const isEven = strides.length > 1 && new Set(strides).size === 1;
  // A price may go one way by chance, so it takes more to believe that of a loop's own change.
  const isSteady =
    change.blame.origin === "step" || strides.length > 5 || isEven || isTimeOfDay(change);
  if (!isOneWay || !isSteady || !strides.length) return true;
  if (Math.sign(stride) !== Math.sign(strides[0] ?? 0)) return false;
  const largest = Math.max(...strides.map(Math.abs));
  const rounds = Math.max(1, (change.at - last) / gap);
  return isTimeOfDay(change) || Math.abs(stride) <= 4 * largest * rounds;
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
    const fresh = { places: new Set<Place>(), shapes: new Set<string>(), strides: [] };
    const habit: Habit = this.all.get(key) ?? { ...fresh, count: 0, last: 0, gap: 0 };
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
    if (stride) habit.strides = [...habit.strides.slice(-MOST_EXAMPLES), stride];
    habit.loop = change.blame.loop;
    habit.isUnasked ||= !change.followsRequest;
  }

  /** Whether its place has made this kind of change by itself, more than once. */
  isUsual(change: Change): boolean {
    const habit = this.of(change);
    if (!habit || habit.count < 2) return false;
    // An answer that streams in is no habit, once it has ended.
    const isNewAnswer = change.followsRequest && change.at > habit.last + STREAM_PAUSE;
    if (isNewAnswer && !habit.isUnasked) return false;
    const stride = strideOf(change);
    if (stride !== undefined) return isUsualStride(change, stride, habit);
    const isVaried = habit.shapes.size > 1 && habit.strides.length < habit.count - 1;
    return isVaried || habit.shapes.has(shapeOf(change));
  }

  /** Whether the number in this place changes by itself. */
  ticks(place: Place): boolean {
    const habit = this.all.get(`${pathOf(place)} text`);
    return Boolean(
      habit?.strides.length && (habit.places.has(place) || habit.places.size >= MOST_EXAMPLES),
    );
  }

  drivenBy(loop: number): Habit[] {
    return [...this.all.values()].filter((habit) => habit.loop === loop && habit.count > 1);
  }
}

export const habits = new Habits();
