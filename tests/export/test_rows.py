def test_a_row_selects_among_equal_names_and_never_matches_another(page):
    rows = ("Order 1", "Order 12", "Order 1 copy")
    button = "<button onclick=\"fetch('/hit?row={}'); this.after('Sent')\">Ship</button>"
    run = page("".join(f"<li>{row} {button.format(row)}" for row in rows))

    assert run("act click --name Ship --row Order").status == "AMBIGUOUS"
    assert run("act click --name Ship --row 'Order 2' --timeout 0.1").status == "NOT_FOUND"
    assert run("act click --row 'Order 1'").status == "usage"
    assert run("act click --name Ship --row 'Order 1'").status == "OBSERVED"
    assert run("act click --role button --row 12").status == "OBSERVED"
    assert [each.query["row"] for each in run.site.asked("/hit")] == ["Order 1", "Order 12"]
