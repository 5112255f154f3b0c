"""The libraries. Each has a gallery of its name in `galleries`."""

from benchmarks.truth.libraries.moves import CHOSEN_TAG, FIELDS, At, Library, click, fill

LIBRARIES = {
    "mui": Library(
        inputs={
            "date": (click("Choose date"), click("20")),
            "slider": (click(At(".MuiSlider-root", 0.4)),),
        },
        keeps_own_state=("city",),
        leftovers={"a tag": CHOSEN_TAG},
    ),
    "ant_design": Library(
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "element_plus": Library(
        keeps_own_state=("tab", "volume"),
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "vuetify": Library(
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "03/12/2026"),)},
    ),
    "bits_ui": Library(
        inputs={
            "City option": (click("Show cities"), click("Oslo")),
            "date": (click("Choose date"), click("Friday, March 20, 2026")),
        },
        leftovers={"a tag": CHOSEN_TAG},
    ),
    "angular_material": Library(
        inputs={"date": (click("Open calendar"), click("March 20, 2026"))},
        keeps_own_state=FIELDS,
        leftovers={"a date": (fill("Due date", "3/12/2026"),), "a search": (fill("City", "Os"),)},
    ),
    "shoelace": Library(
        inputs={"date": (fill("Due date", "2026-03-20"),)},
        lacks=("City select", "City option"),
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "bootstrap": Library(
        inputs={"date": (fill("Due date", "2026-03-20"),)},
        # The options of a native select are not in the page.
        lacks=("Size option", "City select", "City option", "Tags select", "Tags option"),
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a menu": (click("Actions"),), "a date": (fill("Due date", "2026-03-12"),)},
    ),
}

SETS: dict[str, tuple[str, ...]] = {
    "fitted": ("mui", "ant_design", "element_plus"),
}
