/**
 * V8 lets a checked script call only what it knows to have no effect, and it does not know many
 * plain reads. Such a read ends the script with a `Pending`. It is then made outside the check, its
 * answer is kept, and the script runs again.
 */

/** Makes a read, outside the check. It may instead return what to ask of the page's own world. */
type Resolve = () => VariableRequest | undefined;

export interface VariableRequest {
  /** The variable's or the property's name, which may show that its value is a secret. */
  name: string;
  expression: string;
  provide(copy: unknown): void;
}

/** A script can catch one of these, but can neither make one nor change it. */
export class Pending {
  readonly #resolve: Resolve;

  constructor(resolve: Resolve) {
    this.#resolve = resolve;
  }

  static is(value: unknown): value is Pending {
    return typeof value === "object" && value !== null && #resolve in value;
  }

  static resolve(pending: Pending): VariableRequest | undefined {
    return pending.#resolve();
  }
}
Reflect.deleteProperty(Pending.prototype, "constructor");

/** Ends a script that reads what it may not. */
export class SecretError extends Error {}

const changes = { count: 0 };

/** Does something that V8 takes for an effect, so that a write to a copy does not seem to work. */
export function effect(): void {
  changes.count += 1;
}

type Native = (...args: unknown[]) => unknown;
interface Answer {
  read: Native;
  args: unknown[];
  value?: unknown;
  error?: unknown;
}

/** After this many like reads of single elements, all elements of the document are read at once. */
const READS_BEFORE_ALL = 5;
const nodeType = Object.getOwnPropertyDescriptor(Node.prototype, "nodeType")?.get as () => number;
const { querySelectorAll } = Document.prototype;
const NO_SUBJECT = {};
let answers = new WeakMap<object, Answer[]>();
let readCounts = new Map<Native, number>();

export function forgetAnswers(): void {
  answers = new WeakMap();
  readCounts = new Map();
}

/** Unlike `instanceof`, this works across frames and runs no code of the script's. */
export function typeOfNode(value: unknown): number {
  try {
    return nodeType.call(value);
  } catch {
    return 0;
  }
}

/** Returns `read(subject, ...args)`, which is called outside the check. */
export function readUnchecked(read: Native, subject: unknown, given: unknown[]): unknown {
  // An object of the script's could run its code in a getter or in `toString`, so only text is kept.
  const args = given.map((each) => (typeOfNode(each) ? each : JSON.stringify(each)));
  const key = Object(subject) === subject ? (subject as object) : NO_SUBJECT;
  const known = answers
    .get(key)
    ?.find(
      (each) =>
        each.read === read &&
        each.args.length === args.length &&
        each.args.every((arg, index) => arg === args[index]),
    );
  if (known?.error) throw known.error;
  if (known) return known.value;
  throw new Pending(() => {
    const count = (readCounts.get(read) ?? 0) + 1;
    const isRepeated = count >= READS_BEFORE_ALL && typeOfNode(key) === Node.ELEMENT_NODE;
    readCounts.set(read, isRepeated ? 0 : count);
    const all = isRepeated ? querySelectorAll.call(document, "*") : [];
    const parsed = args.map((each) => (typeof each === "string" ? JSON.parse(each) : each));
    for (const each of new Set([key, ...all])) keepAnswer(each, { read, args }, parsed);
    return undefined;
  });
}

function keepAnswer(subject: object, answer: Answer, args: unknown[]): void {
  try {
    answer.value = answer.read(subject, ...args);
  } catch (error) {
    answer.error = error;
  }
  answers.set(subject, [...(answers.get(subject) ?? []), answer]);
}
