"""HTML snippets for the small pages on which the judge is tested."""

CLICK = "act click --name Go"
DEAD = "<button id=b>Go</button>"
OUT = "<p id=o></p>"


def does(code):
    return f'<button id=b onclick="{code}">Go</button>{OUT}'


def script(code):
    return f"<script>{code}</script>"


def style(css):
    return f"<style>{css}</style>"


DONE = "o.textContent='Done'"
