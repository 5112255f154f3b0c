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
export const access = { isThirdParty: false, isChecked: false, secrets: [] as Secret[] };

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
  access.secrets = [...secrets, ...inMarkup].sort((a, b) => b.value.length - a.value.length);
  access.isChecked = true;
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
