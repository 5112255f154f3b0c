"""Checks, shows and edits the user's policy. A change that could loosen it needs a person."""

import asyncio
import os
import time
from contextlib import suppress

from skfiy.core.runs import RunManager
from skfiy.host.home import Home
from skfiy.host.storage import atomic_write
from skfiy.model.caller import Caller
from skfiy.model.elements import quote
from skfiy.model.errors import BadInput, Refused
from skfiy.model.policies import (
    CheckPolicy,
    HostPolicy,
    HostRule,
    PendingApproval,
    PendingApprovals,
    PolicyChecked,
    PolicyShown,
    ResetPolicy,
    RulesShown,
    SetPolicy,
)
from skfiy.policy.approvals import APPROVAL_SECONDS
from skfiy.policy.decisions import USER_FILE
from skfiy.policy.file import (
    DECISION_WORDS,
    MAX_POLICY_BYTES,
    RULE_TABLES,
    parse_policy,
    read_policy_text,
    with_setting,
)
from skfiy.policy.origins import host_of
from skfiy.policy.rules import Policy

_FLAGS = "--command, --app or --host"


def check_policy(command: CheckPolicy, runs: RunManager, caller: Caller) -> PolicyChecked:
    policy = Policy(runs.home, caller)
    match _rule_table_and_pattern(command):
        case ("shell", line):
            decided = policy.command(line, caller.directory)
        case ("apps", name):
            decided = policy.app([name])
        case ("hosts", host):
            url = host if "://" in host else f"https://{host}"
            if not host_of(url):
                raise BadInput("usage", f"{host!r} is not a host.", "Write one like example.com.")
            decided = policy.host(url)
        case _:
            raise BadInput("usage", "There is nothing to check.", f"Add {_FLAGS}.")
    reason = decided.reason(lambda text: runs.redact(text, caller))
    return PolicyChecked(decided.risk, decided.decision, decided.rule, reason)


def show_policy(home: Home, caller: Caller) -> PolicyShown:
    policy = Policy(home, caller)
    files = [
        RulesShown(
            str(file.path),
            "project" if index else "user",
            file.mode,
            words=file.words,
            **{
                name: {each.pattern: each.decision for each in file.rules[name]}
                for name in RULE_TABLES
            },
        )
        for index, file in enumerate(policy.files())
    ]
    return PolicyShown(policy.mode(), files)


async def set_policy(command: SetPolicy, home: Home, caller: Caller) -> PolicyShown:
    subject, word = _rule_table_and_pattern(command), command.decision
    if command.mode and not (subject or word):
        if command.mode != "strict":
            await _confirm_with_person(f"set the mode to {command.mode}", home, caller)
        _edit_policy_file(home, None, "mode", command.mode)
    elif subject and word and not command.mode:
        table, pattern = subject
        RULE_TABLES[table](pattern, DECISION_WORDS[word])
        # Even `ask` loosens what was denied.
        if DECISION_WORDS[word] != "deny":
            change = f"set {quote(pattern, len(pattern))} in [{table}] to {word}"
            await _confirm_with_person(change, home, caller)
        _edit_policy_file(home, table, pattern, word)
    else:
        fix = (
            "Write skfiy policy set allow --command 'npm test', or skfiy policy set --mode strict."
        )
        raise BadInput("usage", f"Give a decision with {_FLAGS}, or --mode alone.", fix)
    return show_policy(home, caller)


async def reset_policy(command: ResetPolicy, home: Home, caller: Caller) -> PolicyShown:
    path = home.root / USER_FILE
    if subject := _rule_table_and_pattern(command):
        table, pattern = subject
        rules = Policy(home, caller).files()[0].rules[table]
        if not (rule := next((each for each in rules if each.pattern == pattern), None)):
            message = f"{path} has no rule {pattern!r} in [{table}]."
            raise BadInput("unknown_rule", message, "`skfiy policy show` lists the rules.")
        change = f"remove {quote(pattern)} = {rule.decision} from [{table}]"
        await _confirm_with_person(change, home, caller)
        _edit_policy_file(home, table, pattern, None)
    elif os.path.lexists(path):
        kept = path.with_name(f"policy.{time.strftime('%Y%m%d-%H%M%S')}.toml")
        change = f"go back to the defaults, and keep the file as {kept.name}"
        await _confirm_with_person(change, home, caller)
        path.rename(kept)
    return show_policy(home, caller)


def show_hosts(home: Home, caller: Caller) -> HostPolicy:
    files = show_policy(home, caller).files
    rules = [
        HostRule(host, "block" if decision == "deny" else decision, file.scope)
        for file in files
        for host, decision in file.hosts.items()
    ]
    return HostPolicy(files[0].path, rules)


async def reset_hosts(home: Home, caller: Caller) -> None:
    if rules := Policy(home, caller).files()[0].rules["hosts"]:
        listed = ", ".join(f"{quote(rule.pattern)} = {rule.decision}" for rule in rules)
        await _confirm_with_person(f"remove from [hosts]: {listed}", home, caller)
    for rule in rules:
        _edit_policy_file(home, "hosts", rule.pattern, None)


def list_pending_approvals(runs: RunManager) -> PendingApprovals:
    now = time.time()
    pending = [
        PendingApproval(a.id, a.run_id, a.action, a.reason, a.risk, int(a.expires - now))
        for a in runs.approvals.pending()
    ]
    return PendingApprovals(pending)


def _rule_table_and_pattern(command: CheckPolicy | ResetPolicy) -> tuple[str, str] | None:
    given = {"shell": command.command, "apps": command.app, "hosts": command.host}
    found = [(table, text) for table, text in given.items() if text is not None]
    if len(found) > 1:
        raise BadInput("usage", f"Only one of {_FLAGS} can be given.", "Use a command for each.")
    return found[0] if found else None


async def _confirm_with_person(change: str, home: Home, caller: Caller) -> None:
    if caller.is_dashboard:
        return
    path = home.root / USER_FILE
    if not caller.ask_at_terminal:
        fix = f"Ask the user to run this command in their own terminal, or to edit {path}."
        raise Refused("needs_terminal", "Only a person at a terminal can loosen the policy.", fix)
    with suppress(TimeoutError):
        async with asyncio.timeout(APPROVAL_SECONDS):
            if await caller.ask_at_terminal(f"In {path}:\n\n  {change}\n\nChange it?"):
                return
    raise Refused("declined", "The policy was left as it is.", "Answer y to change it.")


def _edit_policy_file(home: Home, table: str | None, key: str, value: str | None) -> None:
    """Edits the policy file. It never awaits, so no other change can come in between."""
    path = home.prepare().root / USER_FILE
    if (text := read_policy_text(path)) is not None:
        parse_policy(text, path)
    data = with_setting(text, table, key, value).encode()
    if len(data) > MAX_POLICY_BYTES:
        message = f"The policy would grow past {MAX_POLICY_BYTES:,} bytes."
        raise BadInput("bad_rule", message, "Join rules with *.")
    # The file may be a link into a folder of dotfiles.
    with atomic_write(path.resolve()) as file:
        file.write(data)
