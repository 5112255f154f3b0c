"""Records the real pet as a GIF for the README. Run it with `python -m tools.film_pet`."""

import shutil
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path

from PIL import Image

from tests.pet.desk import composited_desk
from tests.support.cli import Skfiy, temporary_home

GIF = Path(__file__).parents[1] / "docs" / "pet.gif"
CROP_BOX = (640, 370, 1280, 800)
LIST_FOLDER_LOOP = (
    "printf '\\033[?25l'; while :; do printf '\\033[HIn the folder:\\n\\n'; ls -F; sleep .1; done"
)
XTERM = "xterm -fa Mono -fs 11 -bg #1d2733 -fg #dfe7ef -b 24 -geometry 72x26+625+335 -e sh -c"


def play_demo(pet) -> None:
    time.sleep(1.2)
    pet.open()
    time.sleep(0.8)
    pet.desk.do("type", "--delay", 220, "mkdir demo")
    pet.desk.do("key", "Return")
    pet.wait_for_text("Approve")
    time.sleep(2.2)
    pet.click("Approve")
    pet.wait_for_text("Done")
    time.sleep(3)


def main() -> None:
    shots: list[tuple[float, Image.Image]] = []
    with (
        composited_desk() as desk,
        temporary_home() as home,
        tempfile.TemporaryDirectory(prefix="play-") as folder,
    ):
        Path(folder, "notes.txt").touch()
        skfiy = Skfiy(home, folder, {"HOME": folder, "SHELL": shutil.which("bash")})
        with desk.desktop.app(*XTERM.split(), LIST_FOLDER_LOOP, cwd=folder), desk.pet(skfiy) as pet:
            (play := threading.Thread(target=play_demo, args=[pet])).start()
            while play.is_alive():
                shots.append((time.monotonic(), desk.picture().crop(CROP_BOX)))
    strip = Image.new("RGB", (shots[0][1].width, shots[0][1].height * len(shots)))
    for index, (_, shot) in enumerate(shots):
        strip.paste(shot, (0, index * shot.height))
    palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        shot.quantize(palette=palette, dither=Image.Dither.NONE) for _, shot in shots[:-1]
    )
    durations = [round((end - start) * 1000) for (start, _), (end, _) in pairwise(shots)]
    first.save(GIF, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    main()
