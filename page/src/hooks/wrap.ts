/**
 * Wraps the platform's functions in proxies, which keep their name, length and native `toString`.
 */

const { apply, construct } = Reflect;

/** The native `addEventListener`, saved before the page or the hooks can replace it. */
export const listen = Function.prototype.call.bind(EventTarget.prototype.addEventListener) as (
  target: EventTarget,
  type: string,
  listener: (event: Event) => void,
  options?: AddEventListenerOptions,
) => void;

export function prototypeOf(name: string): object | undefined {
  return Reflect.get(globalThis, name)?.prototype;
}

/** Replaces a method with `around`, whose `proceed` calls the original with the current `args`. */
export function wrap<Self>(
  owner: object | undefined,
  name: string,
  around: (proceed: () => unknown, args: unknown[], self: Self) => unknown,
): void {
  const original = owner && Reflect.get(owner, name);
  if (!owner || typeof original !== "function") return;
  const proxy = new Proxy(original, {
    apply: (target, self, args) => around(() => apply(target, self, args), args, self),
  });
  Reflect.set(owner, name, proxy);
}

/** Calls `listener` before each use of a property's getter or setter. */
export function onAccess<Self>(
  owner: object | undefined,
  name: string,
  accessor: "get" | "set",
  listener: (self: Self) => void,
): void {
  const descriptor = owner && Object.getOwnPropertyDescriptor(owner, name);
  if (!owner || !descriptor) return;
  wrap<Self>(descriptor, accessor, (proceed, _, self) => {
    listener(self);
    return proceed();
  });
  Object.defineProperty(owner, name, descriptor);
}

/** Calls `listener` with each new instance of the named global class. */
export function onConstruct<Instance>(name: string, listener: (instance: Instance) => void): void {
  const original = Reflect.get(globalThis, name);
  if (!original) return;
  const proxy = new Proxy(original, {
    construct(target, args, subclass) {
      const instance = construct(target, args, subclass);
      listener(instance as Instance);
      return instance as object;
    },
  });
  original.prototype.constructor = proxy;
  Reflect.set(globalThis, name, proxy);
}
