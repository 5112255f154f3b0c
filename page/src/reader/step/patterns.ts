/** Learns which parts of the page change by themselves, such as clocks and feeds, and how. */

import { isAddOrRemove, type NodeIdentity, ownText, pathOf, textOf } from "../snapshot/node";
import type { Change } from "../snapshot/tracker";

const STREAM_PAUSE_MS = 500;
const MAX_PATTERNS = 2000;
const MAX_EXAMPLES = 50;
const MIN_RETENTION_MS = 10_000;

/** A kind of change that keeps recurring at one path in the page. */
export interface ChangePattern {
  identities: Set<NodeIdentity>;
  /** The new texts with their numbers masked, or the sets of styles that changed. */
  shapes: Set<string>;
  /** The number of captures in which the change was seen. */
  count: number;
  lastSeenAt: number;
  longestGap: number;
  /** How often nothing but a number has changed. */
  numberChanges: number;
  /** The signs of those number changes: 1 for up, -1 for down. */
  directions: Set<number>;
  loop?: number;
  /** The change has been seen while no step was waiting for a response. */
  isUnprompted?: boolean;
}

export function maskNumbers(text: string): string {
  return text.replace(/[-+−]?\d+([.,]\d+)*/g, "#");
}

/** Whether nothing ties the change to a step or to the pointer. */
export function mayBeBackground({ attribution }: Change): boolean {
  return ["loop", "poll", "push", "unknown"].includes(attribution.origin);
}

/** Returns the node that changed. For an added or removed node, that is its parent. */
export function changedIdentity(change: Change): NodeIdentity {
  const parent = isAddOrRemove(change) ? change.ancestors[0] : undefined;
  return (parent ?? change).after.identity;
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

/** Returns how much a number changed, if nothing else in the text did. */
export function numericDelta(change: Change): number | undefined {
  const [before, after] = changedTexts(change) ?? [];
  if (!before || !after || maskNumbers(before) !== maskNumbers(after)) return undefined;
  const digits = (text: string) => Number(text.replace(/\D/g, "").slice(-15));
  return digits(after) - digits(before);
}

/** A set of change patterns, keyed by path and facet. */
export class ChangePatterns {
  private readonly byKey = new Map<string, ChangePattern>();

  private keyOf(change: Change): string {
    return `${pathOf(changedIdentity(change))} ${isAddOrRemove(change) ? "children" : change.facet}`;
  }

  /** Finds the pattern of the changed node, or one that several similar nodes share. */
  find(change: Change): ChangePattern | undefined {
    const pattern = this.byKey.get(this.keyOf(change));
    if (!pattern) return undefined;
    const retention = Math.max(MIN_RETENTION_MS, 5 * pattern.longestGap);
    if (change.at - pattern.lastSeenAt > retention) return undefined;
    const isShared = pattern.identities.size > 1 && pattern.shapes.has(shapeOf(change));
    return pattern.identities.has(changedIdentity(change)) || isShared ? pattern : undefined;
  }

  learn(change: Change): void {
    const key = this.keyOf(change);
    const pattern: ChangePattern = this.byKey.get(key) ?? {
      identities: new Set(),
      shapes: new Set(),
      directions: new Set(),
      count: 0,
      lastSeenAt: 0,
      longestGap: 0,
      numberChanges: 0,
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

  /** Whether the node has made this kind of change by itself more than once. */
  isUsual(change: Change): boolean {
    const pattern = this.find(change);
    if (!pattern || pattern.count < 2) return false;
    // A streamed response that has ended does not make the next response a background change.
    const isNewResponse =
      change.activity.followsRequest && change.at > pattern.lastSeenAt + STREAM_PAUSE_MS;
    if (isNewResponse && !pattern.isUnprompted) return false;
    if (numericDelta(change) !== undefined) return true;
    const isVaried = pattern.shapes.size > 1 && pattern.numberChanges < pattern.count - 1;
    return isVaried || pattern.shapes.has(shapeOf(change));
  }

  /** Whether the number in this node changes by itself. */
  hasTickingNumber(identity: NodeIdentity): boolean {
    const pattern = this.byKey.get(`${pathOf(identity)} text`);
    return Boolean(
      pattern?.numberChanges &&
        (pattern.identities.has(identity) || pattern.identities.size >= MAX_EXAMPLES),
    );
  }

  /** Returns the repeated patterns whose last change came from this loop. */
  drivenBy(loop: number): ChangePattern[] {
    return [...this.byKey.values()].filter((pattern) => pattern.loop === loop && pattern.count > 1);
  }
}

/** The changes that this document has made without any step causing them. */
export const backgroundPatterns = new ChangePatterns();
