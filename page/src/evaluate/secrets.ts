/** Hides secrets where a script reads them, since no redaction could recognize them afterwards. */

/** A name, such as a field's or a storage key, and the text under it. */
export type Entry = [name: string, text: string];

export interface Secret {
  value: string;
  marker: string;
  /** It may be a common word, so it is hidden only as a whole value. */
  isWhole: boolean;
}

/** What the current script may read. It is `isChecked` once its secrets are set. */
export const access = {
  isThirdParty: false,
  isChecked: false,
  secrets: [] as Secret[],
  /** The attributes that hold a secret: each one's name, its value, and an exact selector for it. */
  attributes: [] as [name: string, value: string, selector: string][],
};

export function mask<T>(value: T): T {
  if (typeof value !== "string") return value;
  let text: string = value;
  for (const { value: secret, marker, isWhole } of access.secrets) {
    if (!text.includes(secret)) continue;
    if (text === secret) return marker as T;
    const quote = isWhole ? '"' : "";
    text = text.split(quote + secret + quote).join(quote + marker + quote);
  }
  return text as T;
}

export function setSecrets(secrets: Secret[]): void {
  const inMarkup = secrets.map((each) => {
    const element = document.createElement("p");
    element.title = each.value;
    return { ...each, value: element.outerHTML.slice('<p title="'.length, -'"></p>'.length) };
  });
  const roots = secrets.length ? reachableWindows().map((each) => each.document) : [];
  // The attributes are read before the secrets are set, which would mask them.
  Object.assign(access, { isChecked: false, secrets: [] });
  const attributes = roots.flatMap(attributesIn);
  access.secrets = [...secrets, ...inMarkup].sort((a, b) => b.value.length - a.value.length);
  access.attributes = attributes
    .filter(([, value]) => mask(value) !== value)
    .map(([name, value]) => [name, value, `[${CSS.escape(name)}="${CSS.escape(value)}"]`]);
  access.isChecked = true;
}

function attributesIn(root: Document | ShadowRoot): Entry[] {
  return [...root.querySelectorAll<HTMLIFrameElement>("*")].flatMap((element) => {
    const own = element.getAttributeNames().map((name): Entry => [name, attribute(element, name)]);
    const inner = element.shadowRoot ?? element.contentDocument;
    return inner ? [...own, ...attributesIn(inner)] : own;
  });
}

/**
 * Narrows each test of a part of an attribute, so that it fails for a value that could pass only by
 * its secret. Otherwise a script could spell the secret out. Returns null for a test that it cannot
 * read. src/skfiy/model/selectors.py does the same for a target's selector.
 */
export function withoutSecretMatches(selector: string): string | null {
  if (!access.attributes.length) return selector;
  const test = /\[\s*([\w-]+)\s*([~|^$*])=\s*("[^"\\]*"|'[^'\\]*'|[\w-]+)\s*([is]?)\s*\]/gi;
  if (/[~|^$*]\s*=|\/\*/.test(selector.replace(test, ""))) return null;
  return selector.replace(test, (whole, name: string, operator: string, operand: string, flag) => {
    const fold = (text: string) => (flag.toLowerCase() === "i" ? text.toLowerCase() : text);
    const part = fold(operand.replace(/^["']|["']$/g, ""));
    const excluded = access.attributes.filter(([each, value]) => {
      const shown = fold(mask(value)).replace(/\[[\w-]+\]/g, "\0");
      return each.toLowerCase() === name.toLowerCase() && !passes(shown, operator, part);
    });
    return whole + excluded.map(([, , exact]) => `:not(${exact})`).join("");
  });
}

function passes(value: string, operator: string, part: string): boolean {
  if (operator === "^") return value.startsWith(part);
  if (operator === "$") return value.endsWith(part);
  if (operator === "~") return value.split(/\s/).includes(part);
  return operator === "|" ? `${value}-`.startsWith(`${part}-`) : value.includes(part);
}

/** Returns the windows that a script can reach. V8's check stops it at one of another origin. */
export function reachableWindows(start: Window = window): Window[] {
  const isSameOrigin = (each?: Window | null): each is Window =>
    Boolean(each) && Object.getPrototypeOf(each) !== null;
  const found = [start].filter(isSameOrigin);
  for (const each of found) {
    const near = [each.parent, each.top, each.opener];
    for (let index = 0; index < each.length; index++) near.push(each[index]);
    for (const other of near) if (isSameOrigin(other) && !found.includes(other)) found.push(other);
  }
  return found;
}

/** Returns all that a script could read in a document, for Python to search for secrets. */
export function shownIn(root: Document | ShadowRoot): Entry[] {
  const entries = [...root.children].map((each): Entry => ["", each.outerHTML]);
  if ("URL" in root) {
    const loaded = root.defaultView?.performance.getEntries().map((each) => each.name) ?? [];
    entries.push(["", [root.URL, root.referrer, ...loaded].join("\n")]);
  }
  for (const element of root.querySelectorAll<HTMLInputElement & HTMLIFrameElement>("*")) {
    if (element.matches("input,textarea")) {
      const names = [element.name, element.ariaLabel, element.labels?.[0]?.textContent];
      for (const name of names) entries.push([name?.trim() ?? "", element.value]);
    }
    if (element.localName === "meta") entries.push([element.name, attribute(element, "content")]);
    const inner = element.shadowRoot ?? element.contentDocument;
    if (inner) entries.push(...shownIn(inner));
  }
  return entries;
}

/** Returns the texts that a page holds without showing them, where it keeps its tokens. */
export function unshownIn(root: Document): string[] {
  const holders = root.querySelectorAll(
    "script:not([type='application/ld+json']),input[type=hidden],meta[name*=token i],meta[name*=csrf i]",
  );
  return [...holders].map(
    (each) => each.textContent || attribute(each, "value") || attribute(each, "content"),
  );
}

function attribute(element: Element, name: string): string {
  return element.getAttribute(name) ?? "";
}

export function storedEntries(cookies: () => string, ...stores: (() => Storage)[]): Entry[] {
  try {
    const pairs = cookies().matchAll(/([^=; ]*)=?([^;]+)/g);
    return [
      ...[...pairs].map(([, name = "", value = ""]): Entry => [name, value]),
      ...stores.flatMap((store) => Object.entries<string>(store())),
    ];
  } catch {
    return []; // A sandboxed document has neither cookies nor storage.
  }
}
