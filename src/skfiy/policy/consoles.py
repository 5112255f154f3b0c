"""Decides whether a line typed into an interpreter or a database console is harmless."""

import ast
import re
import warnings

MAX_LINE_LENGTH = 1000
"""A longer line needs approval, whatever it contains."""

_ARITHMETIC_OR_EXIT = re.compile(r"[\d\s.+*%()-]*(/[\d\s.+*%()-]+)*|(exit|quit)(\(\d*\))?;?")

_SAFE_FUNCTIONS = """
    abs all any ascii bin bool chr complex dict dir divmod enumerate exit float format frozenset hex
    int isinstance len list max min oct ord pow print quit range repr reversed round set sorted str
    sum tuple type zip
"""
# `replace`, `remove`, `pop` and `get` are left out, as paths, modules and clients have them too.
_SAFE_METHODS = """
    append capitalize count endswith index items join keys lower lstrip rstrip sort split splitlines
    startswith strip title upper values
"""
_SAFE_MODULES = (
    "cmath collections datetime decimal fractions itertools json math random re statistics"
)
_SAFE_NODES = (
    *(ast.Module, ast.Expr, ast.Assign, ast.AugAssign, ast.Constant, ast.JoinedStr),
    *(ast.FormattedValue, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.Slice, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.ListComp, ast.SetComp, ast.DictComp),
    *(ast.GeneratorExp, ast.comprehension, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
    *(ast.Load, ast.Store),
)

_JS_STRING_OR_SAFE_CALL = re.compile(
    r"""'[^'\\]*'|"[^"\\]*"|\b(console\.log|Math\.\w+|JSON\.stringify)\("""
)
_JS_SIDE_EFFECT = re.compile(
    r"[^\w\s=+*%<>!&|?:;,()\[\].-]|[\w\])]\s*[(\[]|(?<!\d)\.(?!length\b)|\d\.[^\W\d]|=>"
    r"|\b(process|global\w*|console|Math|JSON|new|delete|import|await)\b"
)
_SQL_QUOTED = re.compile(r"""'[^'\\]*'|"[\w ]*"|`\w+`""")
_SQL_QUERY = re.compile(
    r"(select|show|describe|desc|explain( query plan)? select)\b[^;\\'\"`#$]*;?", re.IGNORECASE
)
_SQL_SIDE_EFFECT = re.compile(
    r"\b(into|insert|update|delete|merge|set|next)\b|--|/\*", re.IGNORECASE
)
_SQL_SAFE_CALLS = """
    abs and as avg cast coalesce count date exists from in join length lower max min not now on or
    over round select substr sum upper using version where
"""
_READ_ONLY_COMMANDS = {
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
    """Whether the line only computes or reads, when the named program receives it."""
    line, program = line.strip(), program.casefold()
    if len(line) > MAX_LINE_LENGTH:
        return False
    read_only_commands = _READ_ONLY_COMMANDS.get(program, "")
    if _ARITHMETIC_OR_EXIT.fullmatch(line) or re.fullmatch(read_only_commands, line):
        return True
    if "python" in program:
        return _is_safe_python(line)
    if program in ("node", "deno", "bun"):
        code = _JS_STRING_OR_SAFE_CALL.sub(lambda found: ",(" if found[1] else "0", line)
        return not _JS_SIDE_EFFECT.search(code)
    return program in ("psql", "mysql", "mariadb", "sqlite3") and _is_read_only_query(line)


def _is_read_only_query(line: str) -> bool:
    code = _SQL_QUOTED.sub("x", line)
    calls = {name.casefold() for name in re.findall(r"([\w.]+)\s*\(", code)}
    is_safe = calls <= set(_SQL_SAFE_CALLS.split()) and not _SQL_SIDE_EFFECT.search(code)
    return is_safe and bool(_SQL_QUERY.fullmatch(code))


def _is_safe_python(line: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # A warning would log the line.
            return _is_safe_node(ast.parse(line))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _is_safe_node(node: ast.AST) -> bool:
    match node:
        case ast.Import(names=names):
            return all(each.name in _SAFE_MODULES.split() and not each.asname for each in names)
        case ast.Name(id=name, ctx=ast.Store()):
            return name not in (*_SAFE_FUNCTIONS.split(), "math") and not name.startswith("_")
        case ast.Name(id=name):
            return not name.startswith("__")
        case ast.Attribute(value=ast.Name(id="math"), attr=name, ctx=ast.Load()):
            return not name.startswith("_")
        case ast.Call(func=function, args=arguments, keywords=keyword_arguments):
            # `key` calls what it is given, and `file` writes to it.
            is_safe = all(
                each.arg in ("sep", "end", "reverse", "start") for each in keyword_arguments
            )
            values = [*arguments, *(each.value for each in keyword_arguments)]
            return is_safe and _is_safe_function(function) and all(map(_is_safe_node, values))
        case ast.Subscript(ctx=ast.Load()):
            pass
        case _ if not isinstance(node, _SAFE_NODES):
            return False
    return all(map(_is_safe_node, ast.iter_child_nodes(node)))


def _is_safe_function(function: ast.expr) -> bool:
    match function:
        case ast.Name(id=name):
            return name in _SAFE_FUNCTIONS.split()
        case ast.Attribute(value=owner, attr=name):
            is_safe_method = name in _SAFE_METHODS.split()
            return _is_safe_node(function) or (is_safe_method and _is_safe_node(owner))
    return False
