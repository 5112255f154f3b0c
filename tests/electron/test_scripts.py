"""Scripts, mocks and axe-core in the page of an app."""

from tests.electron.test_electron import QT, begin, seen, skfiy

__all__ = ["seen", "skfiy"]


def test_a_script_reads_the_page_and_a_gated_one_changes_it(skfiy):
    with begin(skfiy, QT) as run:
        assert run("eval", "--script", "document.body.closest('html').localName")["value"] == "html"
        assert run("eval --script document.body.remove()").status == "script_has_effects"
        write = ("eval", "--write", "--script", "document.body.append('Scripted')")
        assert run(*write).status == "GATE_REQUIRED"
        assert run(*write, "--gate", "requested").status == "ok"
        assert run("check --expect text=Scripted").status == "OBSERVED"
        assert run("mock --url /a --abort").status == "ok"
        assert run("inspect accessibility")["violations"]
