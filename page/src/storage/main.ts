/** Reads and writes one origin's storage in Playwright's format. It runs in a blank document. */

type Fields = Record<string, unknown>;

interface Keyed {
  name: string;
  keyPath?: string;
  keyPathArray?: string[];
}

interface Database {
  name: string;
  version: number;
  stores: (Keyed & {
    autoIncrement?: boolean;
    indexes?: (Keyed & IDBIndexParameters)[];
    records: Fields[];
  })[];
}

interface OriginStorage {
  localStorage: { name: string; value: string }[];
  indexedDB?: Database[];
}

function readStorage(): OriginStorage {
  const names = Array.from({ length: localStorage.length }, (_, i) => localStorage.key(i) ?? "");
  const items = names.sort().map((name) => ({ name, value: localStorage.getItem(name) ?? "" }));
  return { localStorage: items };
}

async function writeStorage(json: string): Promise<void> {
  const storage: OriginStorage = JSON.parse(json);
  for (const { name, value } of storage.localStorage) localStorage.setItem(name, value);
  for (const database of storage.indexedDB ?? []) await writeDatabase(database);
}

function finished<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function writeDatabase({ name, version, stores }: Database): Promise<void> {
  await finished(indexedDB.deleteDatabase(name));
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const each of stores) {
      const options = {
        autoIncrement: each.autoIncrement,
        keyPath: each.keyPathArray ?? each.keyPath,
      };
      const store = opening.result.createObjectStore(each.name, options);
      for (const index of each.indexes ?? [])
        store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
      for (const record of each.records)
        store.add(partOf(record, "value"), partOf(record, "key") as IDBValidKey | undefined);
    }
  };
  (await finished(opening)).close();
}

function partOf(record: Fields, name: string): unknown {
  return name in record ? record[name] : decode(record[`${name}Encoded`], []);
}

/** Decodes a value that JSON cannot hold. `seen` has the containers so far, which a `ref` names. */
function decode(encoded: unknown, seen: unknown[]): unknown {
  if (typeof encoded !== "object" || !encoded) return encoded;
  if (Array.isArray(encoded)) return decodeContainer(encoded[0], encoded.slice(1), seen);
  // biome-ignore lint/suspicious/noExplicitAny: each tag has a shape of its own.
  const { a, o, ref, v, d, bi, r, ta, ab } = encoded as Record<string, any>;
  // Earlier versions of Playwright write arrays and objects like this.
  if (a) return decodeContainer("a", a, seen);
  if (o)
    return decodeContainer(
      "o",
      o.flatMap((entry: Fields) => [entry.k, entry.v]),
      seen,
    );
  if (ref) return seen[ref - 1];
  if (v) return v === "undefined" ? undefined : v === "null" ? null : Number(v);
  if (d) return new Date(d);
  if (bi) return BigInt(bi);
  if (r) return new RegExp(r.p, r.f);
  if (ab) return bytesOf(ab.b);
  if (ta) return new (typedArrayOf(ta.k))(bytesOf(ta.b));
  throw new TypeError("A value has an encoding that skfiy does not know.");
}

function decodeContainer(tag: string, items: unknown[], seen: unknown[]): unknown {
  const container = { a: [] as unknown[], o: {}, m: new Map(), s: new Set() }[tag];
  seen.push(container);
  const values = items.map((item) => decode(item, seen));
  values.forEach((value, index) => {
    if (Array.isArray(container)) container.push(value);
    else if (container instanceof Set) container.add(value);
    else if (index % 2 === 0) return;
    else if (container instanceof Map) container.set(values[index - 1], value);
    else Reflect.set(container as object, values[index - 1] as string, value);
  });
  return container;
}

function bytesOf(base64: string): ArrayBuffer {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer;
}

/** Finds the class for a name such as `ui8`, `ui8c`, `f64` or `bi64`. */
function typedArrayOf(kind: string): new (buffer: ArrayBuffer) => unknown {
  const [, big, type = "", bits, clamped] = /^(b?)(ui|i|f)(\d+)(c?)$/.exec(kind) ?? [];
  const word = { ui: "Uint", i: "Int", f: "Float" }[type];
  return Reflect.get(globalThis, `${big && "Big"}${word}${bits}${clamped && "Clamped"}Array`);
}

Object.assign(globalThis, { readStorage, writeStorage });
