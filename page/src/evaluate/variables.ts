/** Gives a script redacted copies of the page's own variables, which its world does not have. */

import { defer, effect, typeOfNode } from "./pending";

type Copy = string | number | boolean | null | ObjectCopy;

interface ObjectCopy {
  kind: "undefined" | "number" | "date" | "array" | "map" | "set" | "function" | "object";
  text?: string;
  items?: Copy[];
  values?: Record<string, Copy>;
  /** The properties that are copied only once the script reads them, and which are enumerable. */
  later?: Record<string, boolean>;
}

/** Runs in the page's own world, under V8's check, so it uses nothing from outside itself. */
function copyOf(root: unknown): Copy {
  const room = { left: 5000 };
  const copy = (value: unknown, depth: number): Copy => {
    room.left -= 1;
    if (value === undefined) return { kind: "undefined" };
    if (typeof value === "number" && !Number.isFinite(value))
      return { kind: "number", text: `${value}` };
    if (typeof value === "bigint" || typeof value === "symbol") return String(value);
    if (Object(value) !== value) return value as Copy;
    if (value instanceof Date) return { kind: "date", text: `${value.getTime()}` };
    if (value instanceof Element) return `<${value.localName}>`;
    // V8's check refuses to list these, which would make all that refers to one unreadable.
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (/^(Window|Location|Storage|\w*Document)$/.test(tag)) return `[${tag}]`;
    if (Array.isArray(value) || value instanceof Map || value instanceof Set) {
      const kind = Array.isArray(value) ? "array" : value instanceof Map ? "map" : "set";
      const items = depth < 10 ? [...value].map((each) => copy(each, depth + 1)) : [];
      return { kind, items };
    }
    const values: Record<string, Copy> = {};
    const later: Record<string, boolean> = {};
    let owner = value;
    while (owner && owner !== Object.prototype && owner !== Function.prototype) {
      for (const key of Object.getOwnPropertyNames(owner)) {
        if (key in {} || key in values || key in later) continue;
        const property = Object.getOwnPropertyDescriptor(owner, key) ?? {};
        const isListed = owner === value && Boolean(property.enumerable);
        const isSmall = Object(property.value) !== property.value || (room.left > 0 && depth < 4);
        if (isListed && "value" in property && isSmall)
          values[key] = copy(property.value, depth + 1);
        else later[key] = isListed;
      }
      owner = Object.getPrototypeOf(owner);
    }
    return { kind: typeof value === "function" ? "function" : "object", values, later };
  };
  return copy(root, 0);
}

let copies = new Map<string, unknown>();
let defined: string[] = [];

/** Defines these variables of the page as globals, in place of the previous script's. */
export function defineVariables(names: string[]): void {
  for (const name of defined) Reflect.deleteProperty(globalThis, name);
  copies = new Map();
  defined = names.filter((name) => !Object.hasOwn(globalThis, name));
  for (const name of defined) defineLater(globalThis, name, name, false);
}

function defineLater(owner: object, name: string, path: string, enumerable: boolean): void {
  const read = readerOf(path, name);
  const get = () => read();
  Reflect.defineProperty(owner, name, { get, set: effect, enumerable, configurable: true });
}

/** Returns a function that copies what `path` gives in the page's own world, or a call of it. */
function readerOf(path: string, name: string): (args?: unknown[]) => unknown {
  const pathWith = (json?: string) => (json ? `${path}(...${json})` : path);
  const ask = defer((_, [json]) => {
    // Parsing keeps a script from passing code, which could disguise a secret before its redaction.
    const whole = pathWith(json && JSON.stringify(JSON.parse(json as string)));
    const provide = (copy: unknown) => copies.set(whole, rebuild(copy as Copy, whole, name));
    return { name, expression: `JSON.stringify((${copyOf})(${whole}))`, provide };
  });
  return (args) => {
    const json = JSON.stringify(args);
    return copies.has(pathWith(json)) ? copies.get(pathWith(json)) : ask(undefined, [json]);
  };
}

function rebuild(copy: Copy, path: string, name: string): unknown {
  if (typeof copy !== "object" || copy === null) return copy;
  const { kind, text, items = [], values = {}, later = {} } = copy;
  if (kind === "undefined") return undefined;
  if (kind === "number" || kind === "date")
    return kind === "date" ? new Date(+`${text}`) : +`${text}`;
  if (kind === "array" || kind === "map" || kind === "set") {
    const list = items.map((each, index) => rebuild(each, `[...${path}][${index}]`, name));
    if (kind === "array") return list;
    return kind === "map" ? new Map(list as [unknown, unknown][]) : new Set(list);
  }
  const read = readerOf(path, name);
  const call = (...args: unknown[]) => {
    if (args.some((each) => typeof each === "function" || typeOfNode(each)))
      throw new TypeError(`${name} is the page's function, so its arguments must be JSON values`);
    return read(args);
  };
  const object = kind === "function" ? call : {};
  const pathTo = (key: string) => `${path}[${JSON.stringify(key)}]`;
  for (const [key, each] of Object.entries(values))
    Reflect.set(object, key, rebuild(each, pathTo(key), key));
  for (const [key, isListed] of Object.entries(later))
    defineLater(object, key, pathTo(key), isListed);
  return object;
}
