/**
 * Runs the scripts of `skfiy eval`, in an isolated world of their own. Python calls the exports,
 * in src/skfiy/surfaces/web/scripts.py. A script can reach none of them.
 */

import { toJson } from "./json";
import {
  forgetAnswers,
  type Pending,
  pendingOf,
  resolvePending,
  SecretError,
  type VariableRequest,
} from "./pending";
import {
  access,
  type Entry,
  mask,
  reachableWindows,
  type Secret,
  setSecrets,
  shownIn,
  storedEntries,
  unshownIn,
} from "./secrets";
import { bodyOf, mayReadLocation } from "./source";
import { defineVariables } from "./variables";
import { keysIn, prepareWindows, rawStorage, requirePrepared } from "./windows";

type Script = (element?: Element) => unknown;

interface PageTexts {
  hasDatabases: boolean;
  shown: Entry[];
  stored: Entry[];
  unshown: string[];
}

const ADDRESS_IS_SECRET =
  "the address holds a secret, so location, computed keys and reflection are off; use document.URL";
let run: () => unknown = () => undefined;
let request: VariableRequest | undefined;

/** Returns the texts in which there may be secrets. */
export async function texts(): Promise<PageTexts> {
  const isStoring = await hasDatabases();
  Object.assign(access, { isChecked: false, secrets: [] });
  prepareWindows(window);
  const windows = reachableWindows();
  return {
    hasDatabases: isStoring,
    shown: windows.flatMap((each) => shownIn(each.document)),
    unshown: windows.flatMap((each) => unshownIn(each.document)),
    stored: windows.flatMap((each) => {
      const getters = rawStorage.get(Object.getPrototypeOf(each));
      return getters ? storedEntries(...getters) : [];
    }),
  };
}

async function hasDatabases(): Promise<boolean> {
  try {
    return (await indexedDB.databases()).length > 0;
  } catch {
    return false; // A sandboxed document has no databases.
  }
}

/** Returns the script's syntax error, or else a function that runs it in the page's own world. */
export function compile(script: string): { error: string } | { writer: string } {
  try {
    const value = `await (async () => {${bodyOf(script, false)}\n})()`;
    const call = 'typeof value === "function" ? await value(element) : value';
    return { writer: `async (element) => (${toJson})(await (async (value) => ${call})(${value}))` };
  } catch (error) {
    return { error: String(error) };
  }
}

/** Makes the script the one that the global `skfiyRead` runs. */
export function begin(
  script: string,
  secrets: Secret[],
  variables: string[],
  isThirdParty: boolean,
  element?: Element,
): void {
  forgetAnswers();
  setSecrets(secrets);
  defineVariables(variables);
  access.isThirdParty = isThirdParty;
  const isAddressSecret = reachableWindows().some(({ location: { href } }) => mask(href) !== href);
  const isRefused = isAddressSecret && mayReadLocation(script);
  const helpers = { rethrow, keysIn };
  const body = bodyOf(script, true);
  const compiled: Script = Function("helpers$", `return (element) => {${body}\n}`)(helpers);
  run = () => {
    if (isRefused) throw new SecretError(ADDRESS_IS_SECRET);
    const value = compiled(element);
    return typeof value === "function" ? value(element) : value;
  };
}

/** Keeps a script's `catch` from swallowing a `Pending`. */
function rethrow(error: unknown): void {
  if (pendingOf(error)) throw error;
}

/** Makes the read that ended the script, or returns what to ask of the page's own world. */
export function resolve(pending: Pending): Omit<VariableRequest, "provide"> | null {
  request = resolvePending(pending);
  return request ? { name: request.name, expression: request.expression } : null;
}

export function provide(copy: unknown): void {
  request?.provide(copy);
}

/** Runs under V8's check. Returns the outcome as JSON, or a `Pending`. */
function skfiyRead(): string | Pending {
  try {
    requirePrepared(window);
    return `{"value":${toJson(run())}}`;
  } catch (error) {
    const pending = pendingOf(error);
    if (pending) return pending;
    if (error instanceof SecretError) return JSON.stringify({ secret: error.message });
    const { name, message } = Object(error);
    return `{"error":${toJson(message ? `${name}: ${message}` : String(error))}}`;
  }
}

Object.assign(globalThis, { skfiyRead });
