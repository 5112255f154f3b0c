"""Answers the browser's own prompts: for a permission, a device, printing, or an HTTP sign-in.

A sign-in blocks the page as an `alert` does. The others leave it usable, as they do for a person.
"""

from skfiy.core.surface import StepRefused, Triggers
from skfiy.evidence.secret_matching import is_common_word
from skfiy.model.errors import BadInput
from skfiy.model.fixes import Call, Fix, Flag
from skfiy.model.intents import Intent
from skfiy.model.steps import Change, Status
from skfiy.surfaces.web.browser import Browser, Prompt
from skfiy.surfaces.web.engine import Dialog
from skfiy.surfaces.web.history import PageDownload
from skfiy.surfaces.web.pdf import read_pdf
from skfiy.surfaces.web.sign_in import SIGN_IN

MACHINE_PERMISSIONS = {"idle-detection", "local-fonts", "midi"}
"""These reach the real machine. The place, camera and microphone are emulated."""
HEADED_PERMISSIONS = {"clipboard-read", "window-management"}
"""These do so in a browser with a window. One without has a clipboard and a screen of its own."""
NO_PLACE = Fix("the position is unavailable, as the run began without {}", Flag("geolocation"))


def open_prompt(browser: Browser) -> Dialog | Prompt | None:
    """Returns the prompt that `accept` and `dismiss` answer, unless another dialog is first."""
    if dialogs := browser.dialogs.open:
        return dialogs[0] if dialogs[0].kind == SIGN_IN else None
    return browser.current.prompt


def triggers_of(browser: Browser, prompt: Dialog | Prompt, intent: Intent) -> Triggers:
    """Checks that the action can answer the prompt, and returns what the gate must judge."""
    if isinstance(prompt, Dialog):
        if intent.action == "accept":
            _note_password(browser, intent.text)
            browser.sign_in.account_of(prompt, intent.text)
        return Triggers(prompt.url, question=prompt.message)
    url, question = prompt.frame.owner_url, prompt.element.name
    if intent.text is not None:
        raise BadInput("usage", f"This {prompt.kind} dialog takes no text.", "Leave it out.")
    if not browser.screen:
        reason = "skfiy answers a permission prompt only in a browser that it starts"
        raise StepRefused(Status.NOT_ENABLED, reason, "Ask the user to answer it.", prompt.element)
    if intent.action == "accept" and (obstacle := _why_not_acceptable(prompt)):
        fix = Fix("Close it with {}.", Call("act", "dismiss"))
        raise StepRefused(Status.NOT_ENABLED, obstacle, fix, prompt.element)
    return Triggers(url, question=question, hazard=_hazard_of(browser, prompt))


async def answer_prompt(browser: Browser, prompt: Dialog | Prompt, intent: Intent) -> list[Change]:
    """Returns the changes that no watcher would see."""
    is_accepted = intent.action == "accept"
    if isinstance(prompt, Dialog):
        account = browser.sign_in.account_of(prompt, intent.text) if is_accepted else None
        browser.sign_in.answer(prompt, account)
        return []
    prompt.is_closed = True
    if prompt.kind == "permission":
        # A frame has the permissions of the page that contains it.
        await browser.delegate.set_permissions(prompt.names, browser.url, is_accepted)
    elif prompt.kind == "print" and is_accepted:
        await _print(browser)
    await prompt.reader.close_prompt(prompt.key)
    lacks_place = is_accepted and "geolocation" in prompt.names and not browser.surroundings.place
    return [Change("disappeared", prompt.element, str(NO_PLACE) if lacks_place else "")]


def close_passing_prompts(browser: Browser) -> None:
    """Forgets, before another action, the prompts that hold no call of the page."""
    for prompt in browser.current.prompts:
        prompt.is_closed |= prompt.kind == "print" or not browser.screen


def _note_password(browser: Browser, text: str | None) -> None:
    """Makes a secret of the password. A common word is hidden only together with its username."""
    if text and (password := text.partition(":")[2] or text):
        browser.passwords.add(text if is_common_word(password) else password)


def _why_not_acceptable(prompt: Prompt) -> str | None:
    if prompt.kind == "chooser":
        return f"skfiy has no {prompt.names[0]} to give to a page"
    if prompt.kind == "print" and prompt.frame.parent:
        return "skfiy can print a whole tab, but not one frame"
    return None


def _hazard_of(browser: Browser, prompt: Prompt) -> str:
    if prompt.kind != "permission":
        return ""
    surroundings, names = browser.surroundings, " and ".join(prompt.names)
    if any(map(surroundings.is_third_party, (prompt.frame.owner_url, browser.url))):
        return f"it gives a third party the permission {names}"
    real = (
        MACHINE_PERMISSIONS | HEADED_PERMISSIONS if surroundings.is_headed else MACHINE_PERMISSIONS
    )
    return f"the permission {names} reaches this machine" if real & {*prompt.names} else ""


async def _print(browser: Browser) -> None:
    """Prints the tab to a PDF, which the run gets as a download."""
    data = await browser.current.delegate.print_to_pdf()
    download = PageDownload("print.pdf", browser.delegate.new_download_path(), "completed")
    # The search of downloads for secrets cannot see into a PDF.
    pdf = await read_pdf(data)
    if pdf.problem or browser.surroundings.secrets.contains_secret(pdf.text, include_weak=False):
        download.state = "failed"
        download.failure = f"The printed PDF was not kept: {pdf.problem or 'it shows a secret'}"
    else:
        download.path.write_bytes(data)
    browser.downloads.append(download)
