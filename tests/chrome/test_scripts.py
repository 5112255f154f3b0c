"""Scripts, mocks and axe-core in the user's own Chrome."""

PAGE = """<button onclick="fetch('/hit').then(r => r.text()).then(t => o.append(t))">Load</button>
<p id=o></p><img src=data:,><script>document.cookie = 'seen=plain-looking-words'</script>"""


def test_they_work_in_your_app_and_keep_to_the_page_in_another(page, site):
    run = page(PAGE, "--owner", "yours")
    assert run("eval", "--script", "o.closest('body').localName")["value"] == "body"
    assert run("eval --script o.remove()").status == "script_has_effects"
    assert run("eval --write --gate requested --script o.append(1)").status == "ok"
    assert run("mock --url /hit --body Mocked").status == "ok"
    assert (run("act click --name Load --expect text=1Mocked").status, site.hits) == ("OBSERVED", 0)
    assert "image-alt" in run("inspect accessibility")

    run = page(PAGE, "--owner", "third-party")
    assert run("eval --script document.cookie").status == "script_reads_secret"
    assert run("eval --write --gate requested --script 1").status == "DENIED"
