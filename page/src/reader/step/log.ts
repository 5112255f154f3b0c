/** Logs the changes seen during one step, and reduces them to net and transient differences. */

import { isOwn, type Workload } from "../../shared/protocol";
import { isEditable } from "../controls";
import { focusedElement } from "../dom";
import {
  BOX_INDEX,
  changedStyleIndexes,
  type Delta,
  diffSnapshots,
  hasContent,
  isAddOrRemove,
  isPainted,
  type NodeIdentity,
  type NodeSnapshot,
  ownText,
  someNode,
} from "../snapshot/node";
import { type Change, snapshotOf, tracker } from "../snapshot/tracker";
import {
  backgroundPatterns,
  type ChangePattern,
  ChangePatterns,
  changedIdentity,
  mayBeBackground,
} from "./patterns";

const MIN_TRANSIENT_MS = 50;
const MAX_CHANGES = 20_000;
const MAX_TRANSIENT_CANDIDATES = 500;
const MAX_CARET_WIDTH = 3;

export interface LoggedChange extends Change {
  isUsual: boolean;
  /** The node's background pattern as it was before this change. */
  pattern?: ChangePattern;
}

/** A difference between the page before the step and now, or one that came and went. */
export interface LogEntry extends Delta {
  /** The changes that produced this difference. */
  changes: LoggedChange[];
  /** Set if the difference did not last. It is "replaced" if other text took its place. */
  transient?: "gone" | "replaced";
  /** Set if the node used to change by itself, and the step stopped the loop that changed it. */
  stopped?: { pattern: ChangePattern; since: number };
}

/** The changes since a step began, indexed by the node that they happened to. */
export class StepLog {
  readonly startedAt = performance.now();
  readonly baseline = tracker.snapshot;
  /** Patterns among the changes that nothing ties to the step, which may prove to be periodic. */
  readonly recurring = new ChangePatterns();
  /** Transient changes before this time were part of the input itself, such as a drag's ghost. */
  inputEndedAt = 0;
  /** The patterns of the loops that the step cancelled, and when each was seen to stop. */
  private readonly stopped = new Map<ChangePattern, number>();
  private readonly changedSinceStop = new Set<NodeIdentity>();
  private readonly changes: LoggedChange[] = [];
  private readonly byIdentity = new Map<NodeIdentity, LoggedChange[]>();

  recordStoppedLoops({ stoppedLoops }: Workload): void {
    for (const pattern of stoppedLoops.flatMap((loop) => backgroundPatterns.drivenBy(loop))) {
      if (!this.stopped.has(pattern)) this.stopped.set(pattern, tracker.capturedAt);
    }
  }

  add(change: Change): void {
    if (this.stopped.size) this.changedSinceStop.add(changedIdentity(change));
    const isUsual = backgroundPatterns.isUsual(change);
    const known = backgroundPatterns.find(change);
    const pattern = known && { ...known };
    if (mayBeBackground(change)) {
      if (isUsual) backgroundPatterns.learn(change);
      else this.recurring.learn(change);
    }
    // One round of a background pattern is enough for the judge.
    const isRepeat =
      isUsual && mayBeBackground(change) && this.byIdentity.has(change.after.identity);
    if (this.changes.length >= MAX_CHANGES || isRepeat) return;
    // Content that fills a new container is part of that container's appearance.
    const containers = change.ancestors
      .map((pair) => pair.after.identity)
      .filter((identity) => this.isNew(identity));
    const creation = containers[0] && this.byIdentity.get(containers[0])?.[0];
    const attribution =
      mayBeBackground(change) && creation?.attribution.origin === "hover"
        ? creation.attribution
        : change.attribution;
    const logged = { ...change, attribution, isUsual, pattern };
    this.changes.push(logged);
    for (const identity of [change.after.identity, ...containers]) {
      const earlier = this.byIdentity.get(identity);
      if (earlier) earlier.push(logged);
      else this.byIdentity.set(identity, [logged]);
    }
  }

  /** Whether the node first appeared during this step. */
  isNew(identity: NodeIdentity): boolean {
    return this.byIdentity.get(identity)?.[0]?.facet === "appeared";
  }

  /** Learns the step's background changes. `kept` are the judge's results and uncertain entries. */
  close(kept: LogEntry[]): void {
    const keptNodes = new Set(kept.flatMap((entry) => entry.changes.map(changedIdentity)));
    for (const change of this.changes.filter((each) => mayBeBackground(each) && !each.isUsual)) {
      if (keptNodes.has(changedIdentity(change))) changedIdentity(change).changedAt = change.at;
      else backgroundPatterns.learn(change);
    }
  }

  entries(): LogEntry[] {
    const net =
      this.baseline && tracker.snapshot
        ? diffSnapshots(this.baseline, tracker.snapshot, false)
        : [];
    const lasting = net
      .filter(isPerceptible)
      .map((delta) => ({ ...delta, changes: this.changesBehind(delta) }))
      .filter(({ changes }) => changes.length);
    return [...lasting, ...this.transientEntries(), ...this.stoppedEntries()];
  }

  private changesBehind(delta: Delta): LoggedChange[] {
    const own = this.byIdentity.get(delta.after.identity) ?? [];
    const former =
      delta.before.identity === delta.after.identity
        ? []
        : this.byIdentity.get(delta.before.identity);
    const around = delta.ancestors.flatMap(
      (pair) => this.byIdentity.get(pair.after.identity)?.slice(0, 1) ?? [],
    );
    const related = [...own, ...(former ?? []), ...around.filter(isAddOrRemove)].filter(
      (change) => isAddOrRemove(delta) || isAddOrRemove(change) || change.facet === delta.facet,
    );
    if (delta.facet === "look") return lastingStyleChanges(delta, related);
    // Code that only restyled a node did not add or remove it.
    const deciding = isAddOrRemove(delta)
      ? related.filter(({ facet }) => facet !== "look")
      : related;
    return deciding.length ? deciding : related;
  }

  /** Returns an entry for each loop that the step stopped and did not restart. */
  private stoppedEntries(): LogEntry[] {
    return [...this.stopped].flatMap(([pattern, since]) => {
      const identities = [...pattern.identities];
      const snapshot = identities.map(({ element }) => snapshotOf(element)).find(Boolean);
      const wasMoving = pattern.lastSeenAt > this.startedAt - 2 * pattern.longestGap;
      const hasResumed = identities.some((identity) => this.changedSinceStop.has(identity));
      if (!snapshot || !wasMoving || hasResumed) return [];
      const delta: Delta = { facet: "text", before: snapshot, after: snapshot, ancestors: [] };
      return [{ ...delta, changes: [], stopped: { pattern, since } }];
    });
  }

  private transientEntries(): LogEntry[] {
    return this.changes.slice(0, MAX_TRANSIENT_CANDIDATES).flatMap((change) => {
      if (change.at < this.inputEndedAt || !this.mayBeTransient(change)) return [];
      const ending = this.endingOf(change);
      if (!ending || ending.at - change.at < MIN_TRANSIENT_MS) return [];
      const first = this.byIdentity
        .get(change.after.identity)
        ?.find(({ facet }) => facet === change.facet);
      if (!isAddOrRemove(change) && first && isUndoing(change, first)) return [];
      const next = ending.facet === "text" ? ownText(ending.after) : "";
      const isReplaced =
        Boolean(next) && (isAddOrRemove(change) || next !== ownText(change.before));
      return [{ ...change, changes: [change], transient: isReplaced ? "replaced" : "gone" }];
    });
  }

  private mayBeTransient(change: LoggedChange): boolean {
    const { facet, after, isInferred, styleIndexes } = change;
    if (facet === "look") {
      const isMoveOnly = styleIndexes.every((styleIndex) => styleIndex === BOX_INDEX);
      return !isInferred && !isMoveOnly && !this.isNew(after.identity) && isPerceptible(change);
    }
    if (facet === "text") return Boolean(ownText(after));
    return facet === "appeared" ? isPerceptible(change) : facet === "states" || facet === "picture";
  }

  private endingOf(change: LoggedChange): LoggedChange | undefined {
    const identities = [change, ...change.ancestors].map((pair) => pair.after.identity);
    const ends = (later: LoggedChange) =>
      later.facet === "disappeared" ||
      (later.after.identity === identities[0] &&
        later.facet === (isAddOrRemove(change) ? "text" : change.facet));
    return identities
      .flatMap(
        (identity) =>
          this.byIdentity.get(identity)?.filter((each) => each.after.identity === identity) ?? [],
      )
      .filter((later) => later.at > change.at && ends(later))
      .sort((a, b) => a.at - b.at)[0];
  }
}

/**
 * Keeps the style changes that still show. A press that was undone does not explain a focus ring.
 */
function lastingStyleChanges({ before, after }: Delta, changes: LoggedChange[]): LoggedChange[] {
  const beforeOwn = new Map<number, string | undefined>();
  return changes.flatMap((change) => {
    if (change.facet !== "look") return [change];
    const styleIndexes = change.styleIndexes.filter((styleIndex) => {
      const now = after.styles?.[styleIndex];
      if (!isOwn(change.attribution)) return now !== before.styles?.[styleIndex];
      if (!beforeOwn.has(styleIndex)) beforeOwn.set(styleIndex, change.before.styles?.[styleIndex]);
      return now !== before.styles?.[styleIndex] && now !== beforeOwn.get(styleIndex);
    });
    return styleIndexes.length ? [{ ...change, styleIndexes }] : [];
  });
}

function isPerceptible(delta: Delta): boolean {
  const { facet, before, after } = delta;
  if (facet === "look")
    return !isInvisibleResize(delta) && (someNode(after, isPainted) || isPainted(before));
  return !isAddOrRemove(delta) || (someNode(after, isPainted) && !isCaret(after));
}

/** Whether a box only changed size while drawing and clipping nothing. */
function isInvisibleResize({ before, after }: Delta): boolean {
  const corner = (snapshot: NodeSnapshot) =>
    String(snapshot.styles?.[BOX_INDEX]?.split(",").slice(0, 2));
  const isResized = String(changedStyleIndexes(before, after)) === String(BOX_INDEX);
  const isUnseen = after.element.matches("html,body") || !(isPainted(after) || after.scroll);
  return isResized && isUnseen && corner(before) === corner(after);
}

/** Whether the node is an editor's custom caret, which appears with the focus and then blinks. */
function isCaret(snapshot: NodeSnapshot): boolean {
  const isWiderThanCaret = (each: NodeSnapshot) =>
    isPainted(each) && Number(each.styles?.[BOX_INDEX]?.split(",")[2]) > MAX_CARET_WIDTH;
  const focused = focusedElement();
  if (!focused || !isEditable(focused)) return false;
  return !someNode(snapshot, (each) => hasContent(each) || isWiderThanCaret(each));
}

/** Whether a change only restores what was there before the step. */
function isUndoing({ facet, after }: Change, { before }: Change): boolean {
  if (facet === "text") return ownText(after) === ownText(before);
  if (facet === "look") return String(after.styles) === String(before.styles);
  return after.states === before.states && after.picture === before.picture;
}
