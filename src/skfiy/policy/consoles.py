"""Which lines only compute or look, in an interpreter or a database console."""

import ast
import re
import warnings

MAX_LINE = 1000
"""A longer one is asked about unread."""

_EVERYWHERE = re.compile(r"[\d\s.+*%()-]*(/[\d\s.+*%()-]+)*|(exit|quit)(\(\d*\))?;?")

_FUNCTIONS = """
    abs all any ascii bin bool chr complex dict dir divmod enumerate exit float format frozenset hex
    int isinstance len list max min oct ord pow print quit range repr reversed round set sorted str
    sum tuple type zip
"""
# No `replace`, `remove`, `pop` or `get`: paths, modules and clients have those too.
_METHODS = """
    append capitalize count endswith index items join keys lower lstrip rstrip sort split splitlines
    startswith strip title upper values
"""
_MODULES = "cmath collections datetime decimal fractions itertools json math random re statistics"
_SYNTAX = (
    *(ast.Module, ast.Expr, ast.Assign, ast.AugAssign, ast.Constant, ast.JoinedStr),
    *(ast.FormattedValue, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Slice, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.ListComp, ast.SetComp, ast.DictComp),
    *(ast.GeneratorExp, ast.comprehension, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
    *(ast.Load, ast.Store),
)

_JS_TEXT = re.compile(r"""'[^'\\]*'|"[^"\\]*"|\b(console\.log|Math\.\w+|JSON\.stringify)\(""")
_JS_ACTS = re.compile(
    r"[^\w\s=+*%<>!&|?:;,()\[\].-]|[\w\])]\s*[(\[]|(?<!\d)\.(?!length\b)|\d\.[^\W\d]|=>"
    r"|\b(process|global\w*|console|Math|JSON|new|delete|import|await)\b"
)
_SQL_TEXT = re.compile(r"""'[^'\\]*'|"[\w ]*"|`\w+`""")
_SQL_READS = re.compile(
    r"(select|show|describe|desc|explain( query plan)? select)\b[^;\\'\"`#$]*;?", re.IGNORECASE
)
_SQL_ACTS = re.compile(r"\b(into|insert|update|delete|merge|set|next)\b|--|/\*", re.IGNORECASE)
_SQL_CALLS = """
    abs and as avg cast coalesce count date exists from in join length lower max min not now on or
    over round select substr sum upper using version where
"""
_LOOKS = {
    "node": r"\.(exit|help)",
    "psql": r"\\(q|x|\?|l\+?|conninfo|d[a-zA-Z]{0,2}\+?( [\w.*]+)?)",
    "sqlite3": r"\.(quit|exit|help|databases|(tables|schema|indexes|headers|mode)( \w+)?)",
    "redis-cli": r"(?i)(ping|dbsize|info|keys|scan|type|ttl|exists|[mh]?get|hgetall|llen|lrange"
    r"|smembers|zrange)( [\w:*.-]+)*",
    "mongosh": r"show (dbs|databases|collections)|db|db\.\w+\.(find|findOne|countDocuments)\(\)",
    "gdb": r"bt|backtrace|where|list|up|down|info (locals|args|frame|threads)|(p|print) \w+",
    "lldb": r"bt|list|up|down|frame variable|(p|print) \w+",
}


def is_harmless_input(program: str, line: str) -> bool:
    """`program` is the name of the interpreter or console that would get the line."""
    line, program = line.strip(), program.casefold()
    if len(line) > MAX_LINE:
        return False
    if _EVERYWHERE.fullmatch(line) or re.fullmatch(_LOOKS.get(program, ""), line):
        return True
    if "python" in program:
        return _is_plain_python(line)
    if program in ("node", "deno", "bun"):
        return not _JS_ACTS.search(_JS_TEXT.sub(lambda found: ",(" if found[1] else "0", line))
    return program in ("psql", "mysql", "mariadb", "sqlite3") and _is_query(line)


def _is_query(line: str) -> bool:
    code = _SQL_TEXT.sub("x", line)
    calls = {name.casefold() for name in re.findall(r"([\w.]+)\s*\(", code)}
    is_plain = calls <= set(_SQL_CALLS.split()) and not _SQL_ACTS.search(code)
    return is_plain and bool(_SQL_READS.fullmatch(code))


def _is_plain_python(line: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # They would quote the line in the log.
            return _is_plain(ast.parse(line))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _is_plain(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=names):
            return all(each.name in _MODULES.split() and not each.asname for each in names)
        case ast.Name(id=name, ctx=ast.Store()):
            return name not in (*_FUNCTIONS.split(), "math") and not name.startswith("_")
        case ast.Name(id=name):
            return not name.startswith("__")
        case ast.Attribute(value=ast.Name(id="math"), attr=name, ctx=ast.Load()):
            return not name.startswith("_")
        case ast.Call(func=function, args=given, keywords=named):
            # `key` calls what it is given, and `file` writes to it.
            is_safe = all(each.arg in ("sep", "end", "reverse", "start") for each in named)
            values = [*given, *(each.value for each in named)]
            return is_safe and _is_known(function) and all(map(_is_plain, values))
        case ast.Subscript(ctx=ast.Load()):
            pass
        case _ if not isinstance(node, _SYNTAX):
            return False
    return all(map(_is_plain, ast.iter_child_nodes(node)))


def _is_known(function: ast.expr) -> bool:
    match function:
        case ast.Name(id=name):
            return name in _FUNCTIONS.split()
        case ast.Attribute(value=owner, attr=name):
            return _is_plain(function) or (name in _METHODS.split() and _is_plain(owner))
    return False
