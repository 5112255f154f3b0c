/** Turns a caller's script into a function's body, in syntax that V8's check does not refuse. */

/** The parts of an ESTree node that are read here. */
interface Syntax {
  type: string;
  start: number;
  end: number;
  body: Syntax & Syntax[];
  expression: Syntax;
  argument: Syntax;
  properties: Syntax[];
  left: Syntax;
  right: Syntax;
  param: Syntax | null;
  async?: boolean;
  computed?: boolean;
  property?: Syntax;
  name?: string;
  value?: unknown;
}

/** Python loads the parser together with this bundle. */
declare const acorn: { parse(source: string, options: object): Syntax };

/** V8 refuses to assign a variable that a closure shares, unless its function has several such. */
const SHARED_VARIABLES = "let a$, b$, c$; () => [a$, b$, c$];";

/** The names through which a script could read a property without naming it. */
const LOCATION_OR_REFLECTION = /^(location|Object|Reflect|JSON|structuredClone|constructor|__\w+)$/;

/** Parses the script as an expression if it is one, so that `{a: 1}` is not taken for a block. */
function parse(script: string): [source: string, program: Syntax] {
  const options = {
    ecmaVersion: "latest",
    allowReturnOutsideFunction: true,
    allowAwaitOutsideFunction: true,
    preserveParens: true,
  };
  const expression = `(${script.trimEnd().replace(/;$/, "")}\n)`;
  try {
    return [expression, acorn.parse(expression, options)];
  } catch {
    return [script, acorn.parse(script, options)];
  }
}

function childrenOf(node: Syntax): Syntax[] {
  return Object.values(node)
    .flat()
    .filter((each): each is Syntax => typeof each?.type === "string")
    .sort((a, b) => a.start - b.start);
}

/** Whether the script could reach a `location`, whose properties no wrapper can mask. */
export function mayReadLocation(script: string): boolean {
  const mayRead = (node: Syntax): boolean =>
    (node.computed && typeof node.property?.value !== "number") ||
    LOCATION_OR_REFLECTION.test(node.name ?? (typeof node.value === "string" ? node.value : "")) ||
    childrenOf(node).some(mayRead);
  return mayRead(parse(script)[1]);
}

/** Returns a body that gives the value of the script's last expression. Throws a syntax error. */
export function bodyOf(script: string, isChecked: boolean): string {
  const [source, program] = parse(script);
  const print = (node: Syntax) =>
    isChecked ? rewrite(node, source) : source.slice(node.start, node.end);
  const last = program.body.at(-1);
  const statements = program.body.map((each) =>
    each === last && each.type === "ExpressionStatement"
      ? `return (${print(each.expression)})`
      : print(each),
  );
  return [isChecked ? SHARED_VARIABLES : "", ...statements].join(";\n");
}

function rewrite(node: Syntax, source: string): string {
  const print = (inner: Syntax) => rewrite(inner, source);
  const inBlock = (start: string, block: Syntax) => `{${start}${print(block).slice(1)}`;
  // A script that changes nothing cannot start any work, so it has nothing to wait for.
  if (node.type === "AwaitExpression") return `(${print(node.argument)})`;
  if (node.type === "ForInStatement")
    return `for (${print(node.left)} of helpers$.keysIn(${print(node.right)})) ${print(node.body)}`;
  if (node.type === "CatchClause") {
    const binding = node.param ? `let ${print(node.param)} = caught$;` : "";
    return `catch (caught$) {helpers$.rethrow(caught$); ${binding} ${print(node.body)}}`;
  }
  const isSpread = (each: Syntax) => each.type === "SpreadElement";
  if (node.type === "ObjectExpression" && node.properties.some(isSpread)) {
    const parts = node.properties.map((each) =>
      isSpread(each) ? print(each.argument) : `{${print(each)}}`,
    );
    return `Object.assign({}, ${parts.join()})`;
  }
  let [text, done] = ["", node.start];
  for (const child of childrenOf(node)) {
    if (child.start < done) continue; // A shorthand property's key is its value too.
    const isBody = node.type.includes("Function") && child.type === "BlockStatement";
    text += source.slice(done, child.start);
    text += isBody ? inBlock(SHARED_VARIABLES, child) : print(child);
    done = child.end;
  }
  text += source.slice(done, node.end);
  return node.async ? text.replace(/^async\b/, "") : text;
}
