/** The messages between the hooks, in the page's world, and the reader, in an isolated one. */

export type Gesture = "click" | "hover" | "drag" | "keys" | "edit" | "scroll" | "other";

/** The part of a step that caused some code to run. */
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
  /** A message on a connection on which the server also sends unprompted. */
  | "push";

/** Whether the step's input caused the code, directly or through a reply. */
export function isOwn({ origin }: Attribution): boolean {
  return origin === "input" || origin === "press" || origin === "reply";
}

/** What caused some code to run. */
export interface Attribution {
  origin: Origin;
  /** The loop's id and its period in milliseconds, if there is one. */
  loop?: number;
  period?: number;
  isNewLoop?: boolean;
  /** A scheduler's task was queued when the step's code ran, so it may render for both. */
  isShared?: boolean;
  /** A listener on the whole page ran it, after asking what the input was aimed at. */
  isDelegated?: boolean;
  /** The response to a request caused it. */
  followsAnswer?: boolean;
}

/** Which code has run recently. Times are those of `performance.now()`. */
export interface Activity {
  /** The cause of the code that has run since the last call, if there was only one cause. */
  suspect: Attribution;
  /** What started a scroll, if the step did not. */
  scroller?: Attribution;
  ownRanAt: number;
  otherRanAt: number;
  /** Whether a timer that hovering started has run during the step, or just before. */
  followsHover: boolean;
  /** Whether a long timer from before the step has just run, as a toast's does. */
  followsExpiry: boolean;
  /** Whether a step has sent something, so recently that the answer may still be coming. */
  followsRequest: boolean;
}

/** The unfinished work of a step in one document. */
export interface Workload {
  /** The work that must end before the step is settled. */
  firm: string[];
  /** Long timers and polls, which are waited for only while the step has no result. */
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
  /** The nearest listener that handled the input. */
  listener: "own" | "delegated" | "none";
  /** Whether the step sent a message on a socket or to a shared or service worker, and got a reply. */
  message: "none" | "unanswered" | "answered";
}

export type PromptKind = "permission" | "chooser" | "print";

export interface ToHooks {
  /** Lets the calls that wait for a prompt continue. */
  closePrompt(key: string): void;
  /**
   * Starts a step. `number` counts the steps of the whole browser. `meansToLeave` is for a click on
   * no control, whose purpose is to leave the focused field.
   */
  arm(gesture: Gesture, number: number, meansToLeave: boolean): void;
  /** Ends the step. */
  rest(): void;
  /** Attributes the code that runs next to focusing the target, and not to the input. */
  focusing(): void;
  /** Returns the cause of the code that is running now. */
  attribution(): Attribution;
  activity(): Activity;
  /** Whether any code has run since the last `activity`. */
  hasRun(): boolean;
  otherRanAt(): number;
  workload(): Workload;
}

export interface ToReader {
  prompted(key: string, kind: PromptKind, names: string[], cause: Origin): void;
  pdfCreated(url: string, dataUrl: string): void;
  /** Announces a new shadow root, which contains the link's node for the length of this call. */
  shadow(): void;
  painted(isFleeting: boolean): void;
  /** The step's own code has just set an input's `checked`. */
  toggled(): void;
  copied(text: string): void;
  /** The step's own code played a sound or showed a system notification. */
  signalled(role: string, text: string): void;
  /** The step's own code threw. `wasCaught` if the page caught the error and logged it. */
  threw(text: string, wasCaught: boolean): void;
  workEnded(): void;
}
