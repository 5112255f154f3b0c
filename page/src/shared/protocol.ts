/** What the hooks, in the page's world, and the reader, in an isolated one, tell each other. */

export type Gesture = "click" | "hover" | "drag" | "keys" | "edit" | "scroll" | "other";

/** The part of a step that some code descends from. */
export type Phase =
  /** The click, key or edit that activates the target. */
  | "input"
  /** The pointer going down and up, before its click. */
  | "press"
  /** The answer to a message or a request that the step sent. */
  | "reply"
  /** A listener on the whole page that never asked what the input was aimed at. */
  | "any-input"
  /** The focus leaving the element that had it. */
  | "leaving"
  | "focus"
  | "hover"
  | "unknown";

export type Origin =
  | Phase
  /** One-off work from before the step, such as a toast's timer. */
  | "earlier"
  /** A repeating timer or frame from before the step; a `poll` if it asked a server. */
  | "loop"
  | "poll"
  /** A message on a connection that also talks by itself. */
  | "push";

export function isOwn({ origin }: Attribution): boolean {
  return origin === "input" || origin === "press" || origin === "reply";
}

export interface Attribution {
  origin: Origin;
  /** The loop's id and its period in milliseconds, if there is one. */
  loop?: number;
  period?: number;
  isNewLoop?: boolean;
  /** A scheduler's task was queued when the step's code ran, so it may draw for both. */
  isShared?: boolean;
  /** A listener on the whole page ran it, after asking what the input was aimed at. */
  isDelegated?: boolean;
  /** It descends from the answer to a request. */
  followsAnswer?: boolean;
}

/** Who has run lately. Times are those of `performance.now()`. */
export interface Activity {
  /** Whose code has run since the last such question, if only one party's has. */
  suspect: Attribution;
  /** Who set a scroll going, if not the step. */
  scroller?: Attribution;
  ownRanAt: number;
  otherRanAt: number;
  /** Whether a timer that hovering started has run during the step, or just before. */
  followsHover: boolean;
  /** Whether a long timer from before the step has just run, as a toast's does. */
  followsExpiry: boolean;
  /** Whether a step has sent something, so lately that the answer may still be coming. */
  followsRequest: boolean;
}

export interface Workload {
  /** What the step started and must end before it is settled. */
  firm: string[];
  /** Its long timers and polls, which are waited for only while it has no result. */
  late: string[];
  /** Whether repeating work or a likely reply is still worth waiting for. */
  loose: boolean;
  /** Whether an older loop has yet to run since the step's own code last did. */
  loopDue: boolean;
  /** Whether a listener for any input has a timer running, whose work is best seen in this step. */
  hasIncidentalTimer: boolean;
  /** Whether a server could send something unasked. */
  isConnected: boolean;
  liveLoops: number[];
  /** Older loops that the step cancelled. */
  stoppedLoops: number[];
  usedWorker: boolean;
  /** The nearest listener that took an interest in the input. */
  listener: "own" | "delegated" | "none";
  /** How it went with what the step sent on a socket, or to a shared or service worker. */
  message: "none" | "unanswered" | "answered";
}

export interface ToHooks {
  /** `number` is the step's in the whole browser. */
  arm(gesture: Gesture, number: number): void;
  rest(): void;
  /** What runs next comes of moving the focus to the target, and not of the input. */
  focusing(): void;
  /** Whose code is running now. */
  attribution(): Attribution;
  activity(): Activity;
  /** Whether anyone's code has run since the last `activity`. */
  hasRun(): boolean;
  otherRanAt(): number;
  workload(): Workload;
}

export interface ToReader {
  /** The link's node is, for the length of this call, a child of a new shadow root. */
  shadow(): void;
  painted(isFleeting: boolean): void;
  copied(text: string): void;
  /** The step's own code threw. `wasCaught` if the page caught the error and logged it. */
  threw(text: string, wasCaught: boolean): void;
  workEnded(): void;
}
