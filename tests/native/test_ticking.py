def test_a_box_is_ticked_once_and_a_page_s_operands_are_refused(planted, seen):
    run = planted("gtk")
    for action in ("tick", "tick", "untick", "untick"):
        assert run(f"act {action} --name Agree --timeout 30").status == "OBSERVED"
    assert seen() == ["agree True", "agree False"]
    assert "takes no --modifier" in run("act click --name Agree --modifier shift")
    assert "takes no --hold" in run("act click --name Agree --hold 10")
    assert "takes no pinch" in run("act pinch --scale 2")
