"""In the user's Chrome, skfiy answers an HTTP sign-in, and leaves permissions and cookies alone."""

from tests.support.site import Reply

PAGE = """<button onclick="Notification.requestPermission()">Notify</button>
<a href=/staff>Staff</a>"""


def test_what_the_extension_can_answer_and_what_it_refuses(page, site, tmp_path):
    def staff(request):
        if "authorization" in request.headers:
            return Reply("<h1>Inside</h1>")
        return Reply("No entry", 401, {"WWW-Authenticate": 'Basic realm="staff"'})

    site.routes["/staff"] = staff
    run = page(PAGE, env={"SKFIY_USERNAME": "tester", "SKFIY_PASSWORD": "plum-7-tree"})

    assert "wants to use notifications" in run("act click --name Notify")
    assert run("act accept").status == "NOT_ENABLED"
    for refused in ("state save state.json --gate requested", "act resize --viewport 500x500"):
        assert "is for a browser that skfiy starts" in run(refused)
    assert not (tmp_path / "state.json").exists()
    assert run("act click --name Staff --expect text=Inside").status == "OBSERVED"
    assert run("observe --screenshot --full-page")["observation"]["screenshot"]
