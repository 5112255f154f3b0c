"""Help pages and the shell completion script, generated from the catalogue of commands."""

import click

from skfiy.fronts.cli.catalogue import (
    DEFAULT_SUBCOMMANDS,
    Catalogue,
    CommandInfo,
    ParameterInfo,
    catalogue,
    commands_by_topic,
)
from skfiy.model.actions import ACTIONS, ActionSpec, Operand
from skfiy.model.fixes import COMMAND_LINE, Flag

OVERVIEW = """\
skfiy operates apps, terminals and files, and proves what each action did.

  skfiy begin localhost:3000 --goal 'g1=Save the profile'
  skfiy act fill --name Email --text ada@example.test --goal g1
  skfiy act click --name Save --expect text=Saved --goal g1
  skfiy verdict g1 pass
  skfiy end

{commands}

Every command takes --json and --help. Exit codes: 0 done, 1 a negative result, 2 bad input,
3 refused, 4 the environment is at fault, 5 the run's credentials are not available."""
# Click's own completion needs bash 4.4, and macOS ships 3.2. It would also start Python at each
# Tab. zsh runs this same function through bashcompinit.
COMPLETION_SCRIPT = """\
_skfiy() {{
  local typed="" word words="" index=1
  while [ "$index" -lt "$COMP_CWORD" ]; do
    word=${{COMP_WORDS[$index]}}
    [ "$word" = --json ] || typed="$typed$word "
    index=$((index + 1))
  done
  case "$typed" in
{cases}
  esac
  COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[$COMP_CWORD]}}"))
}}
complete -o default -F _skfiy skfiy"""
ZSH_PREAMBLE = """\
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
autoload -Uz bashcompinit && bashcompinit
"""


def overview() -> str:
    topics = (f"{title}:\n{Catalogue(entries)}" for title, entries in commands_by_topic().items())
    return OVERVIEW.format(commands="\n\n".join(topics))


def group_help(group: str) -> str:
    members = [entry for entry in catalogue().commands if entry.name.startswith(f"{group} ")]
    default = f"Alone, it means `skfiy {group} {DEFAULT_SUBCOMMANDS[group]}`. Each takes --help."
    return f"usage: skfiy {group} COMMAND [options]\n\n{Catalogue(members)}\n\n{default}"


def command_help(command: CommandInfo, notes: str = "") -> str:
    page = click.HelpFormatter()
    usage = [_usage_word(each) for each in command.arguments if each.required or not each.is_flag]
    page.write_usage(f"skfiy {command.name}", " ".join([*usage, "[options]"]), prefix="usage: ")
    page.write_paragraph()
    page.write_text(f"{command.summary}. {notes}")
    if command.name == "act":
        with page.section("Actions"):
            page.write_dl(
                (f"{spec.name} {operand_usage(spec)}", spec.summary) for spec in ACTIONS.values()
            )
            page.write_paragraph()
            page.write_text(operand_legend())
    elif command.positionals:
        with page.section("Arguments"):
            page.write_dl((each.name, explain(each)) for each in command.positionals)
    with page.section("Options"):
        rows = [(with_value(flag), explain(flag)) for flag in command.flags]
        page.write_dl([*rows, ("--json", "Answer with one JSON object")])
    return page.getvalue().rstrip()


def with_value(parameter: ParameterInfo) -> str:
    """Returns the parameter's name, followed by VALUE if it is a flag that takes one."""
    if parameter.is_flag and parameter.takes_value:
        return f"{parameter.name} VALUE"
    return parameter.name


def explain(parameter: ParameterInfo, quote: str = "") -> str:
    """Describes a parameter in one line. Each of its choices is put between `quote`s."""
    choices = ", ".join(f"{quote}{choice}{quote}" for choice in parameter.choices)
    facts = [parameter.description, choices]
    if parameter.required:
        facts.append("required")
    if parameter.repeats:
        facts.append("repeatable")
    if parameter.default:
        facts.append(f"default {parameter.default}")
    return "; ".join(filter(None, facts))


def operand_usage(spec: ActionSpec) -> str:
    """Lists an action's operands as a usage line does, such as `--key [TARGET]`."""
    required = [_operand_name(operand) for operand in spec.required]
    optional = [f"[{_operand_name(operand)}]" for operand in spec.optional]
    return " ".join([*required, *optional])


def operand_legend() -> str:
    """Explains the operands that more than one flag can give."""
    return " ".join(
        f"{operand.name} is {' or '.join(_operand_flags(operand))}."
        for operand in Operand
        if len(operand.value) > 1
    )


def completion_script(shell: str) -> str:
    """Returns a shell function with one `case` for each place in a command line."""
    commands = catalogue().commands
    subcommands: dict[str, list[str]] = {}
    for command in commands:
        typed = ""
        for word in command.name.split():
            subcommands.setdefault(typed, []).append(word)
            typed += f"{word} "
    cases = []
    # The longest name goes first, since `case` takes the first pattern that matches.
    for command in sorted(commands, key=lambda command: -len(command.name)):
        typed = f"{command.name} "
        flags = [*(flag.name for flag in command.flags), "--json", "--help"]
        choices = command.positionals[0].choices if command.positionals else ()
        for flag in command.flags:
            if flag.takes_value:
                cases.append((f'"{typed}"*"{flag.name} "', list(flag.choices)))
        cases.append((f'"{typed}"', [*subcommands.pop(typed, ()), *choices, *flags]))
        cases.append((f'"{typed}"*', flags))
    cases = [*((f'"{typed}"', words) for typed, words in subcommands.items()), *cases]
    lines = (f'    {case}) words="{" ".join(dict.fromkeys(words))}" ;;' for case, words in cases)
    script = COMPLETION_SCRIPT.format(cases="\n".join(lines))
    return ZSH_PREAMBLE + script if shell == "zsh" else script


def _usage_word(parameter: ParameterInfo) -> str:
    usage = with_value(parameter)
    if parameter.repeats:
        usage += "..."
    return usage if parameter.required else f"[{usage}]"


def _operand_name(operand: Operand) -> str:
    flags = _operand_flags(operand)
    return flags[0] if len(flags) == 1 else operand.name


def _operand_flags(operand: Operand) -> list[str]:
    return [COMMAND_LINE.flag(Flag(field)) for field in operand.value]
