/**
 * Synchronous calls between two JavaScript worlds, sent as events on a node hidden from the page.
 */

const { apply } = Reflect;
const { parse, stringify } = JSON;
const { addEventListener, dispatchEvent } = EventTarget.prototype;
const NativeCustomEvent = CustomEvent;

/** The reader dispatches this event to pass the link's node to the hooks. */
export const HANDSHAKE_EVENT = "skfiy-link";
/** Hooks that load after the reader dispatch this event to ask for the handshake again. */
export const HOOKS_READY_EVENT = "skfiy-hello";

type Side = "hooks" | "reader";
type Calls<T> = { [K in keyof T]: (...args: never[]) => unknown };

/**
 * One end of the link. It serves `handlers`, and calls the methods of `Remote` at the other end.
 */
export class Link<Remote extends Calls<Remote>> {
  private reply: unknown;

  constructor(
    readonly node: Node,
    private readonly side: Side,
    handlers: object,
  ) {
    const other = side === "hooks" ? "reader" : "hooks";
    this.listen(`call-${other}`, (data) => {
      const [method, args] = data as [string, unknown[]];
      this.send(`reply-${side}`, apply(Reflect.get(handlers, method), handlers, args));
    });
    this.listen(`reply-${other}`, (data) => {
      this.reply = data;
    });
  }

  call<K extends keyof Remote>(method: K, ...args: Parameters<Remote[K]>): ReturnType<Remote[K]> {
    this.send(`call-${this.side}`, [method, args]);
    return this.reply as ReturnType<Remote[K]>;
  }

  private send(type: string, data: unknown): void {
    apply(dispatchEvent, this.node, [
      new NativeCustomEvent(type, { detail: stringify(data ?? null) }),
    ]);
  }

  private listen(type: string, receive: (data: unknown) => void): void {
    const listener = (event: Event) => receive(parse((event as CustomEvent<string>).detail));
    apply(addEventListener, this.node, [type, listener]);
  }
}
