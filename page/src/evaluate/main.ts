/**
 * Runs the scripts of `skfiy eval`, in an isolated world of their own. Python calls the exports,
 * in src/skfiy/surfaces/web/scripts.py. A script can reach none of them.
 */

import { effect, forgetAnswers, Pending, SecretError, type VariableRequest } from "./pending";
import {
  access,
  type Entry,
  reachableWindows,
  type Secret,
  setSecrets,
  shownIn,
  storedEntries,
  unshownIn,
} from "./secrets";
import { bodyOf, toJson } from "./source";
import { defineVariables } from "./variables";
import { prepareWindows, rawStorage, requirePrepared } from "./windows";

type Script = (element?: Element) => unknown;

interface PageTexts {
  addresses: string[];
  hasDatabases: boolean;
  shown: Entry[];
  stored: Entry[];
  unshown: string[];
}

const CATCH = /\bcatch\s*(?:\(\s*([\w$]+)\s*\))?\s*\{/g;
let run: () => unknown = () => undefined;
let request: VariableRequest | undefined;

/** Returns the texts in which there may be secrets. */
export async function texts(): Promise<PageTexts> {
  const isStoring = await hasDatabases();
  Object.assign(access, { isChecked: false, secrets: [] });
  prepareWindows(window);
  const windows = reachableWindows();
  return {
    addresses: windows.map((each) => each.location.href),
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
    const value = `await (async () => {${bodyOf(script)}\n})()`;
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
  // A script that changes nothing has nothing to await. Its `catch` must not swallow a `Pending`.
  const body = bodyOf(script.replace(/^\s*(\(?)async\b/, "$1")).replace(
    CATCH,
    (_, name = "caught$") => `catch (${name}) { rethrow$(${name});`,
  );
  let compiled: Script = effect;
  try {
    compiled = Function("rethrow$", `return (element) => {${body}\n}`)(rethrowPending);
  } catch {
    // The script has an `await`, which counts as an effect.
  }
  run = () => {
    const value = compiled(element);
    return typeof value === "function" ? value(element) : value;
  };
}

function rethrowPending(error: unknown): void {
  if (Pending.is(error)) throw error;
}

/** Makes the read that ended the script, or returns what to ask of the page's own world. */
export function resolve(pending: unknown): Omit<VariableRequest, "provide"> | null {
  request = Pending.is(pending) ? Pending.resolve(pending) : undefined;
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
    if (Pending.is(error)) return error;
    if (error instanceof SecretError) return JSON.stringify({ secret: error.message });
    const { name, message } = Object(error);
    return JSON.stringify({ error: message ? `${name}: ${message}` : String(error) });
  }
}

Object.assign(globalThis, { skfiyRead });
