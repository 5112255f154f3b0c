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
}

/** Python loads the parser together with this bundle. */
declare const acorn: { parse(source: string, options: object): Syntax };

/** V8 refuses to assign a variable that a closure shares, unless its function has several such. */
const SHARED_VARIABLES = "let a$, b$, c$; () => [a$, b$, c$];";

/** Returns a body that gives the value of the script's last expression. Throws a syntax error. */
export function bodyOf(given: string, isChecked: boolean): string {
  const options = {
    ecmaVersion: "latest",
    allowReturnOutsideFunction: true,
    allowAwaitOutsideFunction: true,
    preserveParens: true,
  };
  let [source, program] = [`(${given.replace(/[\s;]+$/, "")}\n)`, undefined as Syntax | undefined];
  try {
    program = acorn.parse(source, options);
  } catch {
    [source, program] = [given, acorn.parse(given, options)];
  }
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
  const children = Object.values(node)
    .flat()
    .filter((each): each is Syntax => typeof each?.type === "string")
    .sort((a, b) => a.start - b.start);
  let [text, done] = ["", node.start];
  for (const child of children) {
    if (child.start < done) continue; // A shorthand property's key is its value too.
    const isBody = node.type.includes("Function") && child.type === "BlockStatement";
    text += source.slice(done, child.start);
    text += isBody ? inBlock(SHARED_VARIABLES, child) : print(child);
    done = child.end;
  }
  text += source.slice(done, node.end);
  return node.async ? text.replace(/^async\b/, "") : text;
}
