/** The plain facts of each difference, for the judge. `skfiy/judge/facts.py` describes them. */

import type { Blame, Workload } from "../../shared/protocol";
import { CONTROL, isPassword } from "../controls";
import { hasLastingAttribute } from "../seeing/attributes";
import { isPresence } from "../seeing/diff";
import { generatedText, hasContent, LOOK } from "../seeing/look";
import { mirror, spinners } from "../seeing/mirror";
import { isOfHiddenInput } from "../seeing/read";
import { childSights, ownText, type Sight, someSight, textOf } from "../seeing/sight";
import { placeOf, strideOf } from "./habits";
import type { Area, Popup } from "./layout";
import type { Entry, Logged, StepLog } from "./log";

const LONGEST_TEXT = 200;
/** A notice or a busy indicator is made of no more elements than this. */
const SMALL = 30;
/** How long a framework may sit on an update before it draws it along with a later one. */
const BATCHING = 200;
const LIVE = "[role~=alert],[role~=status],[role~=log],[aria-live]:not([aria-live=off]),output";
const PROGRESS = "progress:not([value]),[role~=progressbar]:not([aria-valuenow]),[aria-busy=true]";
const ITEM = "li,tr,[role~=listitem],[role~=row],[role~=option]";

export interface Difference extends Omit<Blame, "origin" | "loop"> {
  entry: number;
  facet: string;
  cause: Blame["origin"];
  before?: string;
  after?: string;
  labels?: string[];
  properties?: string[];
  areas?: Area[];
  traits?: string[];
  popup?: Popup;
  isTransient?: boolean;
  isInferred?: boolean;
  isRestyled?: boolean;
  followsHover?: boolean;
  followsExpiry?: boolean;
  hasLoopEnded?: boolean;
  lag?: number;
  history?: History;
}

interface History {
  isUsual?: boolean;
  changedAlone?: number;
  gap?: number;
  stillFor?: number;
  isOtherPending?: boolean;
  isReversal?: boolean;
  repeats?: number;
  repeatGap?: number;
  quietFor?: number;
}

function textsOf({ facet, before, after }: Entry): [string, string] {
  if (facet === "appeared") return ["", textOf(after)];
  if (facet === "disappeared") return [textOf(before), ""];
  const read = (sight: Sight) => {
    if (facet === "value") return isPassword(sight.element) ? "•" : (sight.value ?? "");
    if (facet === "look") return generatedText(sight);
    if (facet === "scroll") return sight.scroll;
    return facet === "states" ? sight.states : facet === "text" ? ownText(sight) : "";
  };
  return [read(before), read(after)];
}

/** What the pictures in a small thing are called. */
function labelsIn(sight: Sight): string[] {
  const { element } = sight;
  const label = element.matches(CONTROL)
    ? null
    : (element.getAttribute("alt") ?? element.ariaLabel);
  return [
    ...(label ? [label.slice(0, LONGEST_TEXT)] : []),
    ...childSights(sight).flatMap(labelsIn),
  ];
}

function isTooltip({ element, place }: Sight): boolean {
  return Boolean(place.byHover) || element.role === "tooltip";
}

function traitsOf(entry: Entry, step: number): string[] {
  const { facet, after, trail } = entry;
  const chain = [after, ...trail.map((pair) => pair.after)];
  const isSmall = after.size <= SMALL;
  const has = (test: (sight: Sight) => boolean) =>
    isPresence(entry) ? someSight(after, test) : test(after);
  const isSpinner = ({ element }: Sight) => spinners.has(element) || element.matches(PROGRESS);
  const isLive = ({ element }: Sight) => element.matches(LIVE);
  const isLaidOver = ({ element, floats }: Sight) =>
    floats || !element.isConnected || getComputedStyle(element).position === "absolute";
  const siblings = trail[0] ? childSights(trail[0].after) : [];
  const isLike = (other: Sight) =>
    other.place !== after.place && other.dress === after.dress && after.dress !== ";";
  const marks = facet === "look" ? chain.map(({ element }) => hasLastingAttribute(element)) : [];
  const traits = {
    content: someSight(after, hasContent),
    control: has(({ element }) => element.matches(CONTROL)),
    "in-control": chain.some(({ element }) => element.matches(CONTROL)),
    disabled: chain.some(({ states }) => states.includes("disabled")),
    overlay: isPresence(entry) && isLaidOver(after),
    floating: chain.some(({ floats }) => floats) || has(({ floats }) => floats),
    spinner: (isSmall || facet === "look") && (has(isSpinner) || chain.slice(0, 3).some(isSpinner)),
    "live-region": isSmall && (chain.some(isLive) || has(isLive)),
    tooltip: chain.some(isTooltip) || (isSmall && has(isTooltip)),
    item: isPresence(entry) && (after.element.matches(ITEM) || siblings.some(isLike)),
    "hidden-input": (facet === "states" || facet === "value") && isOfHiddenInput(after),
    undone: marks.includes(false) && !marks.includes(true),
    "just-opened": facet === "disappeared" && after.place.opening?.step === step - 1,
  };
  return Object.entries(traits).flatMap(([name, isSo]) => (isSo ? [name] : []));
}

function historyOf(change: Logged, log: StepLog): History {
  const { habit, activity } = change;
  const { born, stirred = 0 } = placeOf(change);
  // A loop's first value makes its element appear, and the later ones change its text.
  const asText = change.facet === "appeared" && log.recurring.of({ ...change, facet: "text" });
  const later = asText ? { ...asText, count: asText.count + 1 } : log.recurring.of(change);
  const directions = habit?.directions ?? later?.directions;
  const direction = Math.sign(strideOf(change) ?? 0);
  return {
    isUsual: change.isUsual,
    changedAlone: habit?.isUnasked ? habit.count : 0,
    gap: habit?.gap,
    stillFor: log.since - Math.max(Math.min(born, log.since), stirred, habit?.last ?? 0),
    isOtherPending:
      !change.isWrittenAlone && activity.otherRanAt > (habit?.last ?? log.since - BATCHING),
    isReversal: Boolean(direction && directions?.size === 1 && !directions.has(direction)),
    repeats: later?.count,
    repeatGap: later && (later.gap || Math.max(later.last - change.at, 0)),
    quietFor: mirror.readAt - Math.max(change.at, later?.last ?? 0),
  };
}

export interface Surroundings {
  step: number;
  log: StepLog;
  work: Workload;
  areas: Area[];
  popup?: Popup;
}

/** One difference for each cause that had a part in the entry. */
export function differencesOf(entry: Entry, index: number, around: Surroundings): Difference[] {
  if (entry.stopped) {
    const history = { gap: entry.stopped.habit.gap, quietFor: mirror.readAt - entry.stopped.since };
    return [{ entry: index, facet: "stopped", cause: "input", history }];
  }
  const [before, after] = textsOf(entry).map((text) => text.slice(0, LONGEST_TEXT));
  const shared = {
    ...{ entry: index, facet: entry.facet, before, after, isTransient: Boolean(entry.transient) },
    ...{ areas: around.areas, popup: around.popup, traits: traitsOf(entry, around.step) },
    labels: entry.facet === "appeared" && entry.after.size <= SMALL ? labelsIn(entry.after) : [],
    isRestyled: [entry, ...entry.trail.slice(0, 5)].some(
      (pair) => pair.before.dress !== pair.after.dress,
    ),
  };
  const byCause = Map.groupBy(
    entry.changes,
    ({ blame, isGuessed }) => `${Object.values(blame)} ${isGuessed}`,
  );
  return [...byCause.values()].map((changes) => {
    const first = changes[0] as Logged;
    const { origin, loop, ...blame } = first.blame;
    const entries = new Set(changes.flatMap((change) => change.entries));
    return {
      ...shared,
      ...blame,
      cause: origin,
      properties: [...entries].map((each) => LOOK[each] as string),
      isInferred: first.isGuessed,
      followsHover: first.activity.followsHover,
      followsExpiry: first.activity.followsExpiry,
      hasLoopEnded: loop !== undefined && !around.work.liveLoops.includes(loop),
      lag: first.at - first.activity.ownRanAt,
      history: historyOf(first, around.log),
    };
  });
}
