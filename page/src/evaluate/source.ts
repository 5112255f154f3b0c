/** Turns a caller's script into a function, and its value into JSON. */

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

function compiles(body: string): boolean {
  try {
    return Boolean(AsyncFunction(body));
  } catch {
    return false;
  }
}

/** Returns a function's body that gives the value of the script's last expression. */
export function bodyOf(script: string): string {
  const source = script.replace(/[\s;]+$/, "");
  const ends = [...source.matchAll(/[;\n}]/g)].map(({ index }) => index + 1);
  for (const end of [0, ...ends]) {
    const [before, last] = [source.slice(0, end), `return (${source.slice(end)}\n)`];
    if (compiles(last) && compiles(before)) return `${before}\n;${last}`;
  }
  AsyncFunction(script); // This throws the syntax error, if there is one.
  return script;
}

/** Runs in the page's own world too, so it uses nothing from outside itself. */
export function toJson(root: unknown): string {
  let room = 1_000_000;
  const convert = (value: unknown, parents: unknown[]): unknown => {
    room -= typeof value === "string" ? value.length : 5;
    if (typeof value === "function") return "[function]";
    if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
    if (typeof value === "bigint" || typeof value === "symbol") return String(value);
    if (typeof value !== "object" || value === null) return value ?? null;
    if (parents.includes(value)) return "[circular]";
    if (parents.length >= 20 || room < 0) return "[…]";
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    const { outerHTML, nodeName, nodeValue, name, message } = value as Element & Error;
    if (tag === "Window") return "[window]";
    if (tag === "Date") return convert((value as Date).toJSON(), parents);
    if (tag === "Error" || tag === "DOMException") return `${name}: ${message}`;
    if (tag !== "Object" && nodeName) return convert(outerHTML ?? nodeValue ?? nodeName, parents);
    const inner = [...parents, value];
    if (Symbol.iterator in value)
      return [...(value as Iterable<unknown>)].map((each) => convert(each, inner));
    const object: Record<string, unknown> = {};
    for (const key in value) {
      const each = value[key as never] as unknown;
      if (typeof each !== "function" && each !== undefined) object[key] = convert(each, inner);
    }
    return object;
  };
  return JSON.stringify(convert(root, []));
}
