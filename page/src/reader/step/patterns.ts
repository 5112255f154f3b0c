/** What moves by itself: for each part of the page, the kind of change that it keeps making. */

import { isAddOrRemove, type NodeIdentity, ownText, pathOf, textOf } from "../snapshot/node";
import type { Change } from "../snapshot/tracker";

const STREAM_PAUSE_MS = 500;
const MAX_PATTERNS = 2000;
const MAX_EXAMPLES = 50;
const MIN_RETENTION_MS = 10_000;

export interface ChangePattern {
  identities: Set<NodeIdentity>;
  shapes: Set<string>;
  /** In how many readings it was seen, when last, and the longest gap between two. */
  count: number;
  lastSeenAt: number;
  longestGap: number;
  /** How often only its number has changed, and whether that has gone up, down or both ways. */
  numberChanges: number;
  directions: Set<number>;
  loop?: number;
  /** It has been seen at a time when no step awaited an answer. */
  isUnprompted?: boolean;
}

export function maskNumbers(text: string): string {
  return text.replace(/[-+−]?\d+([.,]\d+)*/g, "#");
}

/** Nothing ties it to a step or to the pointer, so it may be a habit. */
export function mayBeBackground({ attribution }: Change): boolean {
  return ["loop", "poll", "push", "unknown"].includes(attribution.origin);
}

export function changedIdentity(change: Change): NodeIdentity {
  return ((isAddOrRemove(change) && change.ancestors[0]) || change).after.identity;
}

function changedTexts({ facet, before, after }: Change): [string, string] | undefined {
  if (facet === "value") return [before.value ?? "", after.value ?? ""];
  return facet === "text" ? [ownText(before), ownText(after)] : undefined;
}

function shapeOf(change: Change): string {
  if (isAddOrRemove(change)) return maskNumbers(textOf(change.after).slice(0, 200));
  return maskNumbers(
    changedTexts(change)?.[1].slice(0, 200) ??
      change.styleIndexes.map((n) => n.toString(36)).join(""),
  );
}

/** If only a number changed, by how much. */
export function numericDelta(change: Change): number | undefined {
  const [before, after] = changedTexts(change) ?? [];
  if (!before || !after || maskNumbers(before) !== maskNumbers(after)) return undefined;
  const digits = (text: string) => Number(text.replace(/\D/g, "").slice(-15));
  return digits(after) - digits(before);
}

export class ChangePatterns {
  private readonly byKey = new Map<string, ChangePattern>();

  private keyOf(change: Change): string {
    return `${pathOf(changedIdentity(change))} ${isAddOrRemove(change) ? "children" : change.facet}`;
  }

  /** The habit of the change's own place, or one that several of its like share. */
  find(change: Change): ChangePattern | undefined {
    const pattern = this.byKey.get(this.keyOf(change));
    if (
      !pattern ||
      change.at - pattern.lastSeenAt > Math.max(MIN_RETENTION_MS, 5 * pattern.longestGap)
    )
      return undefined;
    const isShared = pattern.identities.size > 1 && pattern.shapes.has(shapeOf(change));
    return pattern.identities.has(changedIdentity(change)) || isShared ? pattern : undefined;
  }

  learn(change: Change): void {
    const key = this.keyOf(change);
    const pattern: ChangePattern = this.byKey.get(key) ?? {
      ...{ identities: new Set(), shapes: new Set(), directions: new Set() },
      ...{ count: 0, lastSeenAt: 0, longestGap: 0, numberChanges: 0 },
    };
    if (this.byKey.size >= MAX_PATTERNS)
      this.byKey.delete(this.byKey.keys().next().value as string);
    this.byKey.set(key, pattern);
    if (change.at !== pattern.lastSeenAt) {
      if (pattern.count)
        pattern.longestGap = Math.max(pattern.longestGap, change.at - pattern.lastSeenAt);
      pattern.count += 1;
      pattern.lastSeenAt = change.at;
    }
    if (pattern.identities.size < MAX_EXAMPLES) pattern.identities.add(changedIdentity(change));
    if (pattern.shapes.size < MAX_EXAMPLES) pattern.shapes.add(shapeOf(change));
    const delta = numericDelta(change);
    if (delta) {
      pattern.numberChanges += 1;
      pattern.directions.add(Math.sign(delta));
    }
    pattern.loop = change.attribution.loop;
    pattern.isUnprompted ||= !change.activity.followsRequest;
  }

  /** Whether its place has made this kind of change by itself, more than once. */
  isUsual(change: Change): boolean {
    const pattern = this.find(change);
    if (!pattern || pattern.count < 2) return false;
    // An answer that streams in is no habit, once it has ended.
    const isNewResponse =
      change.activity.followsRequest && change.at > pattern.lastSeenAt + STREAM_PAUSE_MS;
    if (isNewResponse && !pattern.isUnprompted) return false;
    if (numericDelta(change) !== undefined) return true;
    const isVaried = pattern.shapes.size > 1 && pattern.numberChanges < pattern.count - 1;
    return isVaried || pattern.shapes.has(shapeOf(change));
  }

  /** Whether the number in this place changes by itself. */
  hasTickingNumber(identity: NodeIdentity): boolean {
    const pattern = this.byKey.get(`${pathOf(identity)} text`);
    return Boolean(
      pattern?.numberChanges &&
        (pattern.identities.has(identity) || pattern.identities.size >= MAX_EXAMPLES),
    );
  }

  drivenBy(loop: number): ChangePattern[] {
    return [...this.byKey.values()].filter((pattern) => pattern.loop === loop && pattern.count > 1);
  }
}

export const backgroundPatterns = new ChangePatterns();
