/** Carries causes through timers, frames and the schedulers built on them. */

import { noteTimer, now, under } from "./cause";
import { begin, cancel, causeOfTask, end, follow, type Plan, type Work } from "./work";
import { prototypeOf, wrap } from "./wrap";

/** Schedulers yield through zero-delay hops many times in a row without being loops. */
export const HOP_PATIENCE = 30;
const FRAME_PATIENCE = 3;
const { apply } = Reflect;
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

function signatureOf(callback: unknown): string {
  const source: string = sourceOf(callback);
  return `${source.length} ${source.slice(0, 100)}`;
}

function hookScheduler(
  name: string,
  works: Map<unknown, Work>,
  plan: (delay: number) => Omit<Plan, "signature">,
): void {
  wrap(globalThis, name, (proceed, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return proceed();
    const delay = typeof args[1] === "object" ? 0 : Number(args[1]) || 0;
    const work = begin({ ...plan(delay), signature: signatureOf(callback) });
    args[0] = function (this: unknown, ...given: unknown[]) {
      if (name === "setInterval") {
        work.since = now();
      } else {
        works.delete(id);
        end(work);
        noteTimer(work.cause, delay);
      }
      return under(causeOfTask(work), () => apply(callback, this, given));
    };
    const id = proceed();
    works.set(id, work);
    return id;
  });
}

function hookCanceller(name: string, works: Map<unknown, Work>): void {
  wrap(globalThis, name, (proceed, [id]) => {
    cancel(works.get(id));
    works.delete(id);
    return proceed();
  });
}

export function hookTimers(): void {
  const [timers, frames, idlers] = [new Map(), new Map(), new Map()];
  hookScheduler("setTimeout", timers, (delay) => ({
    what: `a ${delay} ms timer`,
    delay,
    patience: delay < 10 ? HOP_PATIENCE : 1,
  }));
  hookScheduler("setInterval", timers, (delay) => ({ what: "an interval", delay, patience: 0 }));
  hookScheduler("requestAnimationFrame", frames, () => ({
    what: "a frame",
    patience: FRAME_PATIENCE,
  }));
  hookScheduler("requestIdleCallback", idlers, () => ({
    what: "an idle callback",
    patience: FRAME_PATIENCE,
  }));
  hookCanceller("clearTimeout", timers);
  hookCanceller("clearInterval", timers);
  hookCanceller("cancelAnimationFrame", frames);
  hookCanceller("cancelIdleCallback", idlers);

  for (const name of ["postTask", "yield"]) {
    wrap(prototypeOf("Scheduler"), name, (proceed, args) => {
      const delay = Number((args[1] as { delay?: number } | undefined)?.delay) || 0;
      const callback = args[0];
      const plan = { what: "a task", signature: name, delay, patience: delay ? 1 : HOP_PATIENCE };
      return follow(plan, (cause) => {
        if (typeof callback === "function") args[0] = () => under(cause, () => callback());
        return proceed();
      });
    });
  }
}
