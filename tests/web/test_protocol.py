"""The DevTools names and parameters that skfiy uses, against the installed browser's protocol."""

import ast
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from skfiy.model.caller import Caller
from skfiy.surfaces.web.chromium import launch
from tests.support.processes import wait_until

DELEGATE = Path(launch.__file__).parent
EXTENSION = Path(__file__).parents[2] / "extension" / "src"
NAME = re.compile(r"[A-Z][A-Za-z]+\.[a-z]\w+")


def protocol_of_the_browser(folder):
    """Gives each method and event by its name. A browser serves them only on a debugging port."""
    flags = [flag for flag in launch.FLAGS if flag != "--remote-debugging-pipe"]
    flags += ["--headless", "--no-sandbox", "--remote-debugging-port=0"]
    program, file = launch.find_browser(Caller(folder, os.environ)), folder / "DevToolsActivePort"
    argv = [program, *flags, f"--user-data-dir={folder}"]
    with subprocess.Popen(argv, stderr=subprocess.DEVNULL) as browser:
        try:
            port = wait_until(lambda: file.exists() and file.read_text().split())[0]
            address = f"http://127.0.0.1:{port}/json/protocol"
            with build_opener(ProxyHandler({})).open(address, timeout=60) as answer:
                domains = json.load(answer)["domains"]
        finally:
            browser.terminate()
    return {
        f"{domain['domain']}.{each['name']}": each.get("parameters", [])
        for domain in domains
        for each in (*domain.get("commands", ()), *domain.get("events", ()))
    }


def mistakes_in_calls(source, protocol):
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        method = getattr(call.args[0], "value", None) if call.args else None
        if not (isinstance(method, str) and method in protocol):
            continue
        if getattr(call.func, "attr", "") not in ("call", "send", "send_if_daemon_dies"):
            continue
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        known = {each["name"]: each for each in protocol[method]}
        yield from (f"{method} has no {name}" for name in given.keys() - {None, *known})
        for name, parameter in known.items():
            if not (parameter.get("optional") or name in given or None in given):
                yield f"{method} needs {name}"
            value = getattr(given.get(name), "value", None)
            if isinstance(value, str) and value not in parameter.get("enum", [value]):
                yield f"{method} takes no {name} {value}"


def test_every_name_and_parameter_is_in_the_protocol(tmp_path):
    protocol = protocol_of_the_browser(tmp_path)
    domains = {name.partition(".")[0] for name in protocol}
    sources = {path: path.read_text() for path in (*DELEGATE.glob("*.py"), *EXTENSION.glob("*.ts"))}
    names = {name for text in sources.values() for name in re.findall(f'"({NAME.pattern})"', text)}
    used = {name for name in names if name.partition(".")[0] in domains}
    assert len(used) > 50
    assert used - protocol.keys() == set()
    python = [text for path, text in sources.items() if path.suffix == ".py"]
    assert [each for text in python for each in mistakes_in_calls(text, protocol)] == []
    assert len([*mistakes_in_calls('tab.call("Page.navigate", address="x")', protocol)]) == 2
