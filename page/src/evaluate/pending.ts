/**
 * V8 lets a checked script call only what it knows to have no effect, and it does not know many
 * plain reads. Such a read ends the script with a `Pending`. It is then made outside the check, its
 * answer is kept, and the script runs again.
 */

/** Makes a read, outside the check. It may instead return what to ask of the page's own world. */
type Resolve = (subject: unknown, args: Argument[]) => VariableRequest | undefined;
/** A node, or the JSON of any other value. */
type Argument = Node | string | undefined;

/** A script can catch and forge one of these, so it holds nothing that the script could not ask. */
export interface Pending {
  token: object;
  subject: unknown;
  args: Argument[];
}

export interface VariableRequest {
  /** The variable's or the property's name, which may show that its value is a secret. */
  name: string;
  expression: string;
  provide(copy: unknown): void;
}

const resolvers = new WeakMap<object, Resolve>();

/** Returns a function that ends the script, so that `resolve` is called outside the check. */
export function defer(resolve: Resolve): (subject?: unknown, args?: Argument[]) => never {
  const token = {};
  resolvers.set(token, resolve);
  return (subject, args = []) => {
    throw { token, subject, args };
  };
}

/** Returns a copy of a thrown `Pending`, without any getter that could run outside the check. */
export function pendingOf(thrown: unknown): Pending | undefined {
  const { token, subject, args } = Object(thrown);
  if (!resolvers.has(token)) return undefined;
  const isPlain = (each: unknown) => typeof each === "string" || typeOfNode(each);
  return { token, subject, args: [...args].map((each) => (isPlain(each) ? each : undefined)) };
}

export function resolvePending({ token, subject, args }: Pending): VariableRequest | undefined {
  return resolvers.get(token)?.(subject, args);
}

/** Ends a script that reads what it may not. */
export class SecretError {
  declare message: string;
  constructor(message: string) {
    this.message = message;
  }
}

const changes = { count: 0 };

/** Does something that V8 takes for an effect, so that a write to a copy does not seem to work. */
export function effect(): void {
  changes.count += 1;
}

type Native = (...args: unknown[]) => unknown;
interface Answer {
  read: Native;
  args: Argument[];
  value?: unknown;
  error?: unknown;
}

/** After this many like reads of single elements, all elements of the document are read at once. */
const READS_BEFORE_ALL = 5;
const nodeType = Object.getOwnPropertyDescriptor(Node.prototype, "nodeType")?.get as () => number;
const { querySelectorAll } = Document.prototype;
const NO_SUBJECT = {};
let answers = new WeakMap<object, Answer[]>();

export function forgetAnswers(): void {
  answers = new WeakMap();
}

/** Unlike `instanceof`, this works across frames and runs no code of the script's. */
export function typeOfNode(value: unknown): number {
  try {
    return nodeType.call(value);
  } catch {
    return 0;
  }
}

/** Returns a function that gives `read(subject, ...args)`, which is called outside the check. */
export function deferRead(read: Native): (subject: unknown, args: unknown[]) => unknown {
  const keyOf = (subject: unknown) =>
    (Object(subject) === subject ? subject : NO_SUBJECT) as object;
  let count = 0;
  const ask = defer((subject, args) => {
    count += 1;
    const isRepeated = count % READS_BEFORE_ALL === 0 && typeOfNode(subject) === Node.ELEMENT_NODE;
    const all = isRepeated ? querySelectorAll.call(document, "*") : [];
    const parsed = args.map((each) => (typeof each === "string" ? JSON.parse(each) : each));
    for (const each of new Set([keyOf(subject), ...all])) keepAnswer(each, { read, args }, parsed);
    return undefined;
  });
  return (subject, given) => {
    const args = given.map((each) => (typeOfNode(each) ? (each as Node) : JSON.stringify(each)));
    const isSame = (answer: Answer) =>
      answer.read === read &&
      answer.args.length === args.length &&
      answer.args.every((arg, index) => arg === args[index]);
    const known = answers.get(keyOf(subject))?.find(isSame) ?? ask(subject, args);
    if (known.error) throw known.error;
    return known.value;
  };
}

function keepAnswer(subject: object, answer: Answer, args: unknown[]): void {
  try {
    answer.value = answer.read(subject, ...args);
  } catch (error) {
    answer.error = error;
  }
  answers.set(subject, [...(answers.get(subject) ?? []), answer]);
}
