/**
 * The entry point of the hooks, which run in the page's own world before its scripts, and in
 * workers. They wrap the platform's APIs to track why each piece of code runs.
 */

import { HANDSHAKE_EVENT, HOOKS_READY_EVENT, Link } from "../shared/link";
import { isOwn, type ToHooks, type ToReader } from "../shared/protocol";
import { hookAutosave } from "./autosave";
import {
  arm,
  attributeCause,
  currentCause,
  hasRun,
  isOwnedByStep,
  MAX_TIMER_MS,
  markSuperseded,
  newCause,
  now,
  otherRanAt,
  setMicrotaskCause,
  step,
  takeActivity,
} from "./cause";
import { hookErrors, rateLimitConsole } from "./errors";
import { hookFilePickers } from "./file-pickers";
import { hookInputs, listenForInput } from "./inputs";
import { reportPdfBlobs } from "./pdf-blobs";
import { closePrompt, hookPrompts, reportPromptsTo } from "./prompts";
import { hookMessages, hookRequests, hookTimers } from "./propagation";
import { endAnsweredCalls, followWrappers, hookUnsent } from "./unsent";
import { hookWithholding } from "./withholding";
import { onWorkEnded, reviewPendingWork, workload } from "./work";
import { listen, onAccess, onConstruct, prototypeOf, wrap } from "./wrap";

const CANVAS_DRAW_METHODS =
  "fill stroke fillRect strokeRect clearRect fillText strokeText drawImage putImageData";
const WEBGL_DRAW_METHODS =
  "clear drawArrays drawElements drawArraysInstanced drawElementsInstanced";

const handlers: ToHooks = {
  arm(gesture, number, meansToLeave) {
    reviewPendingWork();
    followWrappers();
    arm(gesture, number);
    step.meansToLeave = meansToLeave;
  },
  rest() {
    step.isArmed = false;
  },
  focusing: () => setMicrotaskCause(newCause("focus")),
  attribution: () => attributeCause(currentCause()),
  activity: takeActivity,
  closePrompt,
  hasRun,
  otherRanAt: () => otherRanAt,
  workload() {
    endAnsweredCalls();
    return workload();
  },
};

// A `once` listener would be used up by an event that a paused pop-up never delivers.
let isReaderConnected = false;

function connectReader(event: Event): void {
  if (isReaderConnected) {
    markSuperseded();
    return;
  }
  isReaderConnected = true;
  event.preventDefault();
  const link = new Link<ToReader>((event as FocusEvent).relatedTarget as Node, "hooks", handlers);
  onWorkEnded(() => link.call("workEnded"));
  reportHiddenActivity(link);
  hookErrors(link);
  reportPromptsTo(link);
  reportPdfBlobs(link);
}

/** Lets Python ask a worker, which gets no input events, for the one-off work begun in a step. */
function exposeWorkerWorkload(): void {
  const nativeSetTimeout = setTimeout.bind(globalThis);
  const value = async (age: number) => {
    const since = now() - age;
    // Let the messages that are already queued be handled first.
    await new Promise((resume) => nativeSetTimeout(resume, 4));
    return workload(
      (work) => work.startedAt >= since && !work.cause.loop && work.delay <= MAX_TIMER_MS,
    ).firm;
  };
  Object.defineProperty(globalThis, Symbol.for("skfiy.work"), { value });
}

if (typeof window === "object") {
  hookInputs();
  hookFilePickers();
  hookAutosave();
  hookWithholding(() => isOwnedByStep(currentCause() ?? newCause("unknown")));
  listen(window, HANDSHAKE_EVENT, connectReader);
  dispatchEvent(new Event(HOOKS_READY_EVENT));
} else {
  exposeWorkerWorkload();
}
hookTimers();
hookRequests();
hookMessages();
if (typeof window === "object") hookUnsent();
rateLimitConsole();
if (typeof window === "object") hookPrompts();

const { apply } = Reflect;
const microtask = queueMicrotask.bind(globalThis);

/** Reports that the step's code sets `checked`, which leaves no mutation record. */
function reportToggles(link: Link<ToReader>): void {
  let isQueued = false;
  const report = () => {
    isQueued = false;
    link.call("toggled");
  };
  onAccess(prototypeOf("HTMLInputElement"), "checked", "set", () => {
    if (isQueued || !step.serial || attributeCause(currentCause()).origin !== "input") return;
    isQueued = true;
    microtask(report);
  });
}

/** Reports what an isolated world cannot see, such as new shadow roots, drawing and sound. */
function reportHiddenActivity(link: Link<ToReader>): void {
  const { appendChild, removeChild } = Node.prototype;
  wrap(prototypeOf("Element"), "attachShadow", (proceed) => {
    const root = proceed() as ShadowRoot;
    // This is the only way to pass a closed root to another world. Nothing observes it yet.
    apply(appendChild, root, [link.node]);
    link.call("shadow");
    apply(removeChild, root, [link.node]);
    listenForInput(root);
    return root;
  });

  const hookDrawing = (owner: string, names: string, isWebGl: boolean) => {
    let isQueued = false;
    const reportPaint = () => {
      isQueued = false;
      link.call("painted", isWebGl);
    };
    for (const name of names.split(" ")) {
      wrap(prototypeOf(owner), name, (proceed) => {
        if (!isQueued) microtask(reportPaint);
        isQueued = true;
        return proceed();
      });
    }
  };
  hookDrawing("CanvasRenderingContext2D", CANVAS_DRAW_METHODS, false);
  hookDrawing("WebGLRenderingContext", WEBGL_DRAW_METHODS, true);
  hookDrawing("WebGL2RenderingContext", WEBGL_DRAW_METHODS, true);

  reportToggles(link);

  const signal = (role: string, text: unknown = "") => {
    if (isOwn(attributeCause(currentCause()))) link.call("signalled", role, String(text));
  };
  const hookSignal = (owner: string, name: string, report: (self: Node, first: unknown) => void) =>
    wrap<Node>(prototypeOf(owner), name, (proceed, [first], self) => {
      const result = proceed();
      report(self, first);
      return result;
    });
  const notify = (title: unknown) =>
    Notification.permission === "granted" && signal("notification", title);
  // A player in the page shows its own state.
  hookSignal("HTMLMediaElement", "play", (player) => player.isConnected || signal("sound"));
  hookSignal("AudioScheduledSourceNode", "start", () => signal("sound"));
  hookSignal("AudioBufferSourceNode", "start", () => signal("sound"));
  hookSignal("ServiceWorkerRegistration", "showNotification", (_, title) => notify(title));
  onConstruct<Notification>("Notification", ({ title }) => notify(title));

  for (const name of ["writeText", "write"]) {
    wrap(prototypeOf("Clipboard"), name, (proceed, [text]) =>
      (proceed() as Promise<void>).then(() => {
        link.call("copied", typeof text === "string" ? text : "");
      }),
    );
  }
}
