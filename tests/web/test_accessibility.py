"""`inspect accessibility`, and the addresses of links."""

TOKEN = "4f9d2c7e1b8a46d3905c7e2f1a6b8d40"


def test_violations_come_with_refs_from_every_frame_and_links_with_addresses(page, site):
    site.pages["/inner"] = "<button onclick=\"fetch('/hit');textContent='Done'\"></button>"
    run = page(
        f"""<html lang=en><title>Shop</title><main><h1>Shop</h1>{"<img src=data:,>" * 7}
        <p style="color:#ccc">Faint</p><a href="/next?k=7&access_token={TOKEN}">More</a>
        <iframe title=Inner src="{{other}}/inner"></iframe></main>"""
    )
    found = {each["rule"]: each for each in run("inspect accessibility")["violations"]}
    assert set(found) == {"image-alt", "button-name", "color-contrast"}
    assert (found["image-alt"]["count"], len(found["image-alt"]["elements"])) == (7, 5)
    [button] = found["button-name"]["elements"]
    assert run("act", "click", "--ref", button["ref"]).status == "OBSERVED"
    assert site.hits == 1
    [result] = run("check --expect accessible=critical --timeout 1")["conditions"]
    assert (result["holds"], result["found"]) == (False, "image-alt")

    assert "url=" not in run("observe").tree
    tree = run("observe --links").tree
    assert f'url="{site.url}/next?k=7&access_token=[token]"' in tree
