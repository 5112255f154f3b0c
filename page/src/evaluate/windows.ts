/** Prepares this world's view of a window: it masks secrets, and allows more reads than V8 does. */

import { defer, deferRead, effect, SecretError, typeOfNode } from "./pending";
import { access, mask, reachableWindows, withoutSecretMatches } from "./secrets";

type Native = (this: unknown, ...args: unknown[]) => unknown;
type Owner = Record<string | symbol, Native>;

/** The methods that change nothing, although V8 refuses them. A name with a dot is static. */
const READS = {
  Node: "getRootNode compareDocumentPosition isEqualNode isSameNode",
  Element: `matches closest checkVisibility getClientRects getAnimations computedStyleMap
    getAttributeNode`,
  Document: "getElementById elementFromPoint elementsFromPoint getAnimations",
  DocumentFragment: "getElementById",
  HTMLCollection: "namedItem",
  HTMLFormControlsCollection: "namedItem",
  HTMLSelectElement: "item namedItem",
  HTMLSlotElement: "assignedNodes assignedElements",
  HTMLCanvasElement: "toDataURL",
  SVGGraphicsElement: "getBBox",
  CSSStyleDeclaration: "getPropertyValue getPropertyPriority item",
  StylePropertyMapReadOnly: "get has",
  CustomElementRegistry: "get",
  FontFaceSet: "check",
  Performance: "getEntries getEntriesByType getEntriesByName",
  URL: "toString toJSON",
  URLSearchParams: "get getAll has toString",
  FormData: "get getAll has",
  "CSS.": "supports escape",
  "Math.": "random",
  "window.": "atob btoa matchMedia",
};
/** The interfaces through which a script can read a page's text or its addresses. */
const WITH_TEXT = new RegExp(
  [
    "^((HTML|SVG)\\w*Element|Node|Element|Attr|CharacterData|Text|Document|DocumentFragment",
    "ShadowRoot|Selection|Range|DOMTokenList|RadioNodeList|StyleSheet|CSSRule|SVGAnimatedString",
    "PerformanceEntry|NavigationHistoryEntry)$",
  ].join("|"),
);
const SELECTOR_METHODS = [
  "querySelector",
  "querySelectorAll",
  "matches",
  "webkitMatchesSelector",
  "closest",
];
const UNREADABLE_SELECTOR =
  'an attribute holds a secret, so a selector must be valid, and test a part of one as [href^="/a"]';
/** The browser cannot interrupt `fill` or `copyWithin`, which would hang the page on a longer array. */
const MAX_FILLED = 10_000_000;
const prepared = new WeakSet<object>();
/** Each window's own getters of its cookies and its storage. */
export const rawStorage = new WeakMap<object, [() => string, () => Storage, () => Storage]>();

const prepareLater = defer((owner) => {
  access.isChecked = false;
  prepareWindows(window);
  // This runs outside the check, so it trusts only a real element.
  if (typeOfNode(owner)) prepareWindows(windowIn(owner as HTMLIFrameElement) ?? window);
  access.isChecked = true;
  return undefined;
});

function windowIn(owner: HTMLIFrameElement): Window | null | undefined {
  return owner.contentWindow ?? owner.getSVGDocument?.()?.defaultView;
}

/** Ends the script if it could reach a window that is not prepared, such as a new frame's. */
export function requirePrepared(start: Window, owner?: unknown): void {
  if (reachableWindows(start).some((each) => !prepared.has(Object.getPrototypeOf(each))))
    prepareLater(owner);
}

export function prepareWindows(start: Window): void {
  for (const each of reachableWindows(start)) {
    if (prepared.has(Object.getPrototypeOf(each))) continue;
    prepared.add(Object.getPrototypeOf(each));
    const view = each as typeof window;
    // This comes first, so that no `Pending` has a narrowed selector, which quotes a secret.
    guardSelectors(view);
    allowReads(view);
    allowBuiltIns(view);
    limitArrays(view);
    guardStorage(view);
    guardFrames(view);
    maskTexts(view);
  }
}

function wrapMethod(owner: object | undefined, name: string, wrap: (native: Native) => Native) {
  const native = owner && Object.getOwnPropertyDescriptor(owner, name)?.value;
  if (typeof native === "function") (owner as Owner)[name] = wrap(native);
}

function wrapGetter(owner: object | undefined, name: string, wrap: (native: Native) => Native) {
  const { get, configurable } = (owner && Object.getOwnPropertyDescriptor(owner, name)) ?? {};
  if (get && configurable) Object.defineProperty(owner, name, { get: wrap(get) });
}

function unchecked(native: Native): Native {
  const read = (subject: unknown, ...args: unknown[]) => native.apply(subject, args);
  const deferred = deferRead(read);
  return function (...args) {
    return access.isChecked ? deferred(this, args) : read(this, ...args);
  };
}

function allowReads(view: typeof window): void {
  for (const [name, methods] of Object.entries(READS)) {
    const named = Reflect.get(view, name.replace(".", ""));
    for (const method of methods.split(/\s+/)) {
      if (!name.endsWith(".")) wrapMethod(named?.prototype, method, unchecked);
      else wrapMethod(named, method, (native) => unchecked(native.bind(named)).bind(undefined));
    }
  }
  // An answer is found by its subject, so each run must get the same object.
  wrapMethod(view, "getComputedStyle", (native) => {
    const read = deferRead(native.bind(view));
    return (element, ...rest) => read(element, rest);
  });
  wrapMethod(view.CSSStyleDeclaration.prototype, "getPropertyValue", (slow) => {
    return function (name) {
      const quick = /^[a-z]/.test(String(name)) && (this as Owner)[String(name)];
      return typeof quick === "string" ? quick : slow.call(this, name);
    };
  });
  for (const name of ["URL", "URLSearchParams", "FormData"] as const) allowConstructor(view, name);
  for (const { prototype } of [view.HTMLElement, view.SVGElement]) {
    wrapGetter(prototype, "dataset", (native) =>
      unchecked(function () {
        return maskedCopy(native.call(this) as object);
      }),
    );
  }
}

function allowConstructor(view: typeof window, name: "URL" | "URLSearchParams" | "FormData") {
  const native = view[name];
  const construct = deferRead((_, ...args) => {
    // The browser would run the page's `formdata` listeners.
    if (name === "FormData") return formDataOf(args[0] as HTMLFormElement);
    return Reflect.construct(native, args);
  });
  function replacement(...args: unknown[]) {
    const given = args.map((each) => (each === view.location ? view.location.href : each));
    return construct(undefined, given);
  }
  replacement.prototype = native.prototype;
  Reflect.set(view, name, replacement);
  if (name === "URL") return;
  const prototype = native.prototype as unknown as Owner;
  const entriesOf = prototype.entries as Native;
  const list = unchecked(function () {
    return [...(entriesOf.call(this) as Iterable<unknown>)];
  }) as (this: unknown) => unknown[][];
  const listing = (pick: (entry: unknown[]) => unknown) =>
    function (this: unknown) {
      return list.call(this).map(pick);
    };
  Object.assign(prototype, {
    entries: listing((entry) => entry),
    keys: listing(([key]) => key),
    values: listing(([, value]) => value),
    forEach(visit: Native) {
      for (const [key, value] of list.call(this)) visit(value, key, this);
    },
  });
  prototype[Symbol.iterator] = function () {
    return list.call(this).values();
  };
}

const NativeFormData = FormData;

function formDataOf(form?: HTMLFormElement): FormData {
  const data = new NativeFormData();
  for (const field of (form?.elements ?? []) as Iterable<HTMLInputElement & HTMLSelectElement>) {
    const isUnset = /^(checkbox|radio)$/.test(field.type) && !field.checked;
    const isButton = /^(submit|button|reset|image|fieldset|output)$/.test(field.type);
    if (!field.name || field.disabled || isUnset || isButton) continue;
    for (const { value } of field.selectedOptions ?? [field]) data.append(field.name, value);
  }
  return data;
}

/** Replaces the built-in functions that V8 refuses, since they fill an object as they go. */
function allowBuiltIns(view: typeof window): void {
  view.Object.fromEntries = (entries: Iterable<readonly unknown[]>) => {
    const object: Record<string, unknown> = {};
    for (const [key, value] of entries) object[key as string] = value;
    return object;
  };
  view.String.prototype.matchAll = function (this: string, pattern: RegExp) {
    const regex = new RegExp(pattern, pattern.flags?.includes("g") ? pattern.flags : "g");
    const matches = [];
    for (let match = regex.exec(this); match; match = regex.exec(this)) {
      matches.push(match);
      if (!match[0]) regex.lastIndex += 1;
    }
    return matches.values();
  };
  view.Object.assign = (target: object, ...sources: object[]) => {
    for (const source of sources)
      for (const key of Object.keys(source ?? {})) target[key as never] = source[key as never];
    return target;
  };
  view.console.log = (...values) => (values.length === 1 ? values[0] : values);
  view.structuredClone = (value) => JSON.parse(JSON.stringify(value));
  for (const { prototype } of [view.DOMRectReadOnly, view.PerformanceTiming]) {
    prototype.toJSON = function (this: Owner) {
      const object: Record<string, unknown> = {};
      for (const key of keysIn(this)) if (key !== "toJSON") object[key] = this[key];
      return object;
    };
  }
}

function limitArrays(view: typeof window): void {
  for (const name of ["fill", "copyWithin"]) {
    wrapMethod(view.Array.prototype, name, (native) => {
      return function (...args) {
        if ((this as unknown[]).length <= MAX_FILLED) return native.apply(this, args);
        throw new RangeError(`${name} takes an array of at most ${MAX_FILLED} items`);
      };
    });
  }
}

/** Lists the keys that `for…in` does, since V8 refuses `object[key]` inside such a loop. */
export function keysIn(object: object): string[] {
  const keys = [];
  for (const key in object) keys.push(key);
  return keys;
}

function maskedCopy(source: object): object {
  return Object.fromEntries(Object.entries(source).map(([key, value]) => [key, mask(value)]));
}

/** Stands in for `Storage`, whose named properties no wrapper can mask. */
class StorageCopy {
  get length() {
    return Object.keys(this).length;
  }
  key(index: number) {
    return Object.keys(this)[index] ?? null;
  }
  getItem(key: string) {
    return Object.hasOwn(this, key) ? this[key as "key"] : null;
  }
}
Object.assign(StorageCopy.prototype, { setItem: effect, removeItem: effect, clear: effect });

function guardStorage(view: typeof window): void {
  const getterOf = (owner: object, name: string) =>
    Object.getOwnPropertyDescriptor(owner, name)?.get as () => never;
  const cookie = getterOf(view.Document.prototype, "cookie");
  rawStorage.set(Object.getPrototypeOf(view), [
    () => cookie.call(view.document),
    getterOf(view, "localStorage").bind(view),
    getterOf(view, "sessionStorage").bind(view),
  ]);
  for (const name of ["localStorage", "sessionStorage"]) {
    wrapGetter(view, name, (native) =>
      unchecked(() => Object.assign(new StorageCopy(), maskedCopy(native.call(view) as object))),
    );
  }
  const stores: [object, string][] = [
    [view, "localStorage"],
    [view, "sessionStorage"],
    [view.Document.prototype, "cookie"],
    [view.History.prototype, "state"],
  ];
  for (const [owner, name] of stores) {
    wrapGetter(owner, name, (native) => {
      return function () {
        if (access.isThirdParty) throw new SecretError(`a third party's ${name} is not given out`);
        return native.call(this);
      };
    });
  }
}

/** A frame in a shadow root can be reached only through its element. */
function guardFrames(view: typeof window): void {
  const guard = (native: Native): Native =>
    function () {
      const inner = native.call(this) as (Window & Document) | null;
      const isDocument = inner && Object.getPrototypeOf(inner) && "defaultView" in inner;
      const target = isDocument ? inner.defaultView : inner;
      if (target && access.isChecked) requirePrepared(target, this);
      return inner;
    };
  for (const name of ["IFrame", "Frame", "Object", "Embed"]) {
    const { prototype } = Reflect.get(view, `HTML${name}Element`);
    wrapGetter(prototype, "contentWindow", guard);
    wrapGetter(prototype, "contentDocument", guard);
    wrapMethod(prototype, "getSVGDocument", guard);
  }
}

function guardSelectors(view: typeof window): void {
  const guard = (native: Native): Native =>
    function (given) {
      const selector = String(given);
      const narrowed = access.isChecked ? withoutSecretMatches(selector) : selector;
      if (narrowed === selector) return native.call(this, selector);
      try {
        if (narrowed) return native.call(this, narrowed);
      } catch {
        // The browser's message would quote the narrowed selector.
      }
      throw new SecretError(UNREADABLE_SELECTOR);
    };
  for (const { prototype } of [view.Element, view.Document, view.DocumentFragment])
    for (const name of SELECTOR_METHODS) wrapMethod(prototype, name, guard);
}

function maskTexts(view: typeof window): void {
  const masked = (native: Native): Native =>
    function (...args) {
      return mask(native.apply(this, args));
    };
  for (const name of Object.getOwnPropertyNames(view)) {
    if (!WITH_TEXT.test(name)) continue;
    const { prototype } = Reflect.get(view, name);
    for (const key of Object.getOwnPropertyNames(prototype)) {
      if (key === "constructor" || key.startsWith("on")) continue;
      wrapGetter(prototype, key, masked);
      wrapMethod(prototype, key, masked);
    }
  }
}
