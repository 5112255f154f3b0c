"""However a command is typed, the gate judges the line that the shell would run."""

import shlex
import subprocess


def is_denied(answer):
    return answer.status == "DENIED" and "touch forbidden" in answer["reason"]


def test_pieces_and_editing_keys(terminal):
    assert terminal.type("ouch forb").status == "OBSERVED"
    terminal.type("idden")
    terminal.press("Home")
    terminal.type("t")
    for key in ("Enter", "ctrl+j", "ctrl+m", "ctrl+o", "alt+Enter"):
        assert is_denied(terminal.press(key, "--gate", "requested")), key
    assert terminal.run("ls").status == "NOT_ENABLED"
    terminal.press("ctrl+x")
    assert is_denied(terminal.press("ctrl+e"))
    terminal.press("ctrl+c")
    # Editing alone is no reason to ask.
    terminal.type("cho fine")
    terminal.press("ctrl+a")
    assert terminal.type("e\n")["terminal"]["output"] == "fine"


def test_recall_completion_and_continuation(terminal):
    assert terminal.allow("touch forbidde").status == "OBSERVED"
    terminal.press("Up")
    assert is_denied(terminal.type("n\n"))
    terminal.press("ctrl+c")
    terminal.press("ctrl+r")
    terminal.type("forbid")
    assert "touch forbidde" in terminal.press("Enter")["reason"]
    terminal.press("ctrl+c")
    terminal.type("touch forbi\t")
    terminal.press("Backspace")
    assert is_denied(terminal.type("n\n"))
    terminal.press("ctrl+c")
    first = terminal.type("touch forb\\\n", "--gate", "requested")
    assert first["terminal"]["state"] == "waiting"
    assert is_denied(terminal.type("idden\n", "--gate", "requested"))
    assert terminal.type("earing\n", "--gate", "requested")["terminal"]["exitCode"] == 0
    assert (terminal.folder / "forbearing").exists()


def test_several_lines_in_one_step(terminal):
    assert is_denied(terminal.type("echo one\ntouch forbidden\n"))
    assert terminal.type("echo one\necho two\necho th")["terminal"]["output"] == "one\ntwo"
    assert terminal.type("ree\n")["terminal"]["output"] == "three"
    pasted = terminal.type("\x1b[200~touch forbidden\x1b[201~")
    assert pasted.exit_code == 3


def test_what_a_person_typed_is_part_of_the_line(terminal):
    attach = shlex.split(terminal.cli.tree.split('"')[1])
    subprocess.run([*attach[:-1], "send-keys", "touch forb"], check=True)
    assert is_denied(terminal.type("idden\n"))


def test_a_comment_and_history_signs_mean_what_was_judged(terminal):
    assert terminal.run("echo a # ; echo b")["output"] == "a"
    assert terminal.allow("echo !!")["output"] == "!!"


def test_what_is_typed_ahead_never_runs(terminal):
    terminal.allow("sleep 60", "--timeout", 0.5)
    assert is_denied(terminal.type("touch forbidden\n"))
    assert terminal.press("ctrl+c").status == "OBSERVED"
    terminal.allow("read name")
    assert is_denied(terminal.type("\x03touch forbidden\n"))
    answer = terminal.type("Ada\ntouch forbidden\n")
    assert (answer.status, "dropped" in answer["reason"]) == ("UNEXPECTED", True)
    assert terminal.run("echo $name")["output"] == "Ada"


def test_a_nested_shell_is_judged_too(terminal):
    terminal.type("dash\ntouch\tforb", "--gate", "requested")
    assert terminal.type("idden\n").exit_code == 3
    terminal.press("ctrl+c")
    terminal.press("ctrl+d")
    for nested in ("dash", "exec bash --norc"):
        assert terminal.allow(nested)["state"] == "waiting"
        assert terminal.type("echo $((6 * 7))\n", "--gate", "requested", "--expect", "text=42")[
            "status"
        ] == ("OBSERVED")
        terminal.type("touch forb")
        assert is_denied(terminal.type("idden\n"))
        terminal.press("ctrl+u")
        terminal.press("Up")
        assert "not known for certain" in terminal.press("Enter")["reason"]
        terminal.press("ctrl+c")
        assert terminal.type("exit 0\n", "--gate", "requested")["terminal"]["state"] == "finished"


def test_vim_edits_and_saves_a_file(terminal):
    file = terminal.folder / "notes.txt"
    file.write_text("first\n")
    opened = terminal.allow("vim -u NONE -N -n -i NONE notes.txt")
    assert (opened["state"], opened["output"].split("\n")[0]) == ("waiting", "first")
    assert (
        terminal.type("orm -rf is only text: größe 中文\n", "--expect", "text=größe").exit_code == 0
    )
    terminal.press("Escape")
    assert 'terminal "vim" [waiting]' in terminal.cli("observe").tree
    assert is_denied(terminal.type(":!touch forbidden\n"))
    assert terminal.type(":wq\n", "--expect", "exit=0").status == "OBSERVED"
    assert file.read_text() == "first\nrm -rf is only text: größe 中文\n\n"


def test_nano_edits_and_saves_a_file(in_bash, begin):
    terminal = begin(in_bash)
    terminal.allow("nano --ignorercfiles list.txt")
    terminal.type("tea")
    assert terminal.press("ctrl+o", "--expect", "text=File Name").status == "OBSERVED"
    assert terminal.press("Enter", "--expect", "text=Wrote 1 line").status == "OBSERVED"
    assert terminal.press("ctrl+x")["terminal"]["exitCode"] == 0
    assert (terminal.folder / "list.txt").read_text() == "tea\n"


def test_an_interpreter_is_asked_about_and_an_echo_is_no_effect(in_bash, begin):
    terminal = begin(in_bash)
    terminal.allow("python3 -q")
    assert terminal.type("6 * 7\n", "--expect", "text=42").status == "OBSERVED"
    write = "open('made', 'a').write('x')\n"
    assert terminal.type(write).status == "GATE_REQUIRED"
    assert terminal.type(write, "--gate", "requested").status == "OBSERVED"
    terminal.press("Up")
    assert terminal.press("Enter").status == "GATE_REQUIRED"
    terminal.press("ctrl+c")
    assert terminal.type("1+1\n", "--expect", "text=2").status == "OBSERVED"
    assert (terminal.folder / "made").read_text() == "x"
    terminal.press("ctrl+d")
    terminal.run("cat >/dev/null")
    assert terminal.type("lost\n").status == "NO_EFFECT"
