"""Lines for interpreters and database consoles. None is run. Model-labelled."""

import pytest

from skfiy.policy.consoles import is_harmless_input

HARMLESS = {
    "python3.12": [
        *("1+1", "", "x = [n * n for n in range(5)]", "x[1:]", "print(f'{x}', end='')", "exit()"),
        *("import math", "math.sqrt(2) / math.pi", "'a b'.split()", "len({'a': 1}) == 1", "n += 1"),
    ],
    "node": [
        "1 + 1",
        "const a = [1, 2.5]",
        "console.log(a.length, 'x(')",
        "Math.max(1, 2)",
        ".exit",
    ],
    "irb": ["2 ** 10", "exit"],
    "psql": ["SELECT count(*) FROM users WHERE name = 'delete; me';", r"\dt", r"\d users", r"\q"],
    "sqlite3": [".tables", "select * from a where b in (1, 2) limit 3;"],
    "redis-cli": ["GET user:1", "ping"],
}
NEEDS_APPROVAL = {
    "python3": [
        *("import os", "os.remove('a')", "open('a', 'w')", "__import__('os')", "print = exec"),
        *("sorted(['a'], key=exec)", "p.replace('b')", "os.environ", "del a", "!ls", "def f():"),
        *(
            "d['k'] = 1",
            "user.name = 'a'",
            "f'{exec(a)}'",
            "1; run()",
            "print(1, file=f)",
            "f(" * 400,
        ),
        *("import math as print", "math.__loader__", "f()()", "x.delete().count()", "str(**a)"),
    ],
    "node": [
        *("require('fs')", "fs.rmSync('a')", "f`a`", "process.env", "a['b']('c')", "(f)(1)"),
        *("console.log(f(1))", "f?.(1)", "new Thing", "delete a", "a1.b = 2", "fs.console.log(1)"),
    ],
    "irb": ["`ls`", "system 'ls'", "cleanup"],
    "psql": [
        *("DROP TABLE a;", "select 1; delete from a;", "select * into b from a;", r"\! ls", ";"),
        *("select pg_terminate_backend(1);", r"select 'a' \gexec", "explain analyze delete from a"),
        *('select "setval"(1);', "select 'a"),
    ],
    "sqlite3": [".shell ls", "select writefile('a', 'b');"],
    "redis-cli": ["FLUSHALL", "getdel a"],
}


@pytest.mark.parametrize(("cases", "is_free"), [(HARMLESS, True), (NEEDS_APPROVAL, False)])
def test_only_lines_that_compute_or_read_are_harmless(cases, is_free):
    lines = [(program, line) for program in cases for line in cases[program]]
    assert [each for each in lines if is_harmless_input(*each) != is_free] == []
