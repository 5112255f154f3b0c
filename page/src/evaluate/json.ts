/** Writes any value as JSON. It runs in the page's own world too, so it uses nothing from outside. */
export function toJson(root: unknown): string {
  // This is far more than an answer shows, so a secret that the limit cuts in half is not shown.
  const limit = 200_000;
  const room = { left: limit };
  const convert = (value: unknown, parents: unknown[]): unknown => {
    const text = typeof value === "string" ? value : "";
    if (text.length > limit) return convert(text.slice(0, limit), parents);
    room.left -= text.length + 5;
    if (typeof value === "function") return "[function]";
    if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
    if (typeof value === "bigint" || typeof value === "symbol") return String(value);
    if (typeof value !== "object" || value === null) return value ?? null;
    if (parents.includes(value)) return "[circular]";
    if (parents.length >= 20 || room.left < 0) return "[…]";
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    const { outerHTML, nodeName, nodeValue, name, message } = value as Element & Error;
    if (tag === "Window") return "[window]";
    if (tag === "Date") return convert((value as Date).toJSON(), parents);
    if (tag === "Error" || tag === "DOMException") return `${name}: ${message}`;
    if (tag !== "Object" && nodeName) return convert(outerHTML ?? nodeValue ?? nodeName, parents);
    const inner = [...parents, value];
    if (Symbol.iterator in value) {
      const items = [];
      for (const each of value as Iterable<unknown>) {
        if (room.left < 0) break;
        items.push(convert(each, inner));
      }
      return items;
    }
    const object: Record<string, unknown> = {};
    const keys = [];
    // V8's check refuses `value[key]` inside the loop that lists the keys.
    for (const key in value) keys.push(key);
    for (const key of keys) {
      if (room.left < 0) break;
      const each = value[key as never] as unknown;
      if (typeof each !== "function" && each !== undefined) object[key] = convert(each, inner);
    }
    return object;
  };
  return JSON.stringify(convert(root, []));
}
