"""The libraries. Each has a gallery of its name in `galleries`."""

from benchmarks.truth.libraries.moves import CHOSEN_TAG, FIELDS, At, Library, click, fill, select

VUETIFY_TAG = (click(At(".v-select--multiple")), click("Urgent"))
SHOELACE_TAG = (click(At("sl-select[multiple]", 0.7)), click("Urgent"))
PRIME_TAG = (click(At(".p-multiselect")), click("Urgent"))
FOMANTIC_TAG = (click(At(".dropdown:has(#tags)", 0.7)), click("Urgent"))
NAIVE_TAG = (click(At("#tags", 0.7)), click("Urgent"))
# A hidden native select has the same name and role.
CHAKRA_SIZE = At(".chakra-select__trigger")
VAADIN_SIZE = At("vaadin-select-value-button")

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
        inputs={
            "Size option": (click(At(".v-select")), click("Large")),
            "City option": (click(At(".v-autocomplete")), click("Oslo")),
            "Tags option": VUETIFY_TAG,
        },
        # The open list keeps its tick, though no chip appears.
        keeps_own_state=("city", "tags"),
        hides_rollback=("city",),
        leftovers={"a tag": VUETIFY_TAG, "a date": (fill("Due date", "03/12/2026"),)},
    ),
    "bits_ui": Library(
        inputs={
            "City option": (click("Show cities"), click("Oslo")),
            "date": (click("Choose date"), click("Friday, March 20, 2026")),
        },
        keeps_own_state=("city",),
        leftovers={"a tag": CHOSEN_TAG},
    ),
    "angular_material": Library(
        inputs={"date": (click("Open calendar"), click("March 20, 2026"))},
        keeps_own_state=FIELDS,
        leftovers={"a date": (fill("Due date", "3/12/2026"),), "a search": (fill("City", "Os"),)},
    ),
    "shoelace": Library(
        inputs={"Tags option": SHOELACE_TAG, "date": (fill("Due date", "2026-03-20"),)},
        lacks=("City select", "City option"),
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a tag": SHOELACE_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "bootstrap": Library(
        inputs={"date": (fill("Due date", "2026-03-20"),)},
        # The options of a native select are not in the page.
        lacks=("Size option", "City select", "City option", "Tags select", "Tags option"),
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a menu": (click("Actions"),), "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "mantine": Library(
        inputs={"date": (click("Due date"), click("20 March 2026"))},
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "March 12, 2026"),)},
    ),
    "primevue": Library(
        inputs={"Tags option": PRIME_TAG},
        # Its combobox is hidden, so only a click on the field opens it.
        lacks=("Tags select",),
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a tag": PRIME_TAG, "a date": (fill("Due date", "03/12/2026"),)},
    ),
    "fomantic_ui": Library(
        inputs={
            "Size option": (click(At(".dropdown:has(#size)")), click("Large")),
            "City option": (click(At(".dropdown:has(#city)")), click("Oslo")),
            "Tags select": (select("Tags", "Urgent"),),
            "Tags option": FOMANTIC_TAG,
            "slider": (click(At(".ui.slider .inner", 0.4)),),
        },
        keeps_own_state=(*FIELDS, "tab"),
        leftovers={"a tag": FOMANTIC_TAG, "a date": (fill("Due date", "March 12, 2026"),)},
    ),
    "react_spectrum": Library(
        inputs={
            "Size select": (select("Size", "Large", role="button"),),
            "Size option": (click("Size", role="button"), click("Large", role="option")),
            "City option": (click("Show suggestions"), click("Oslo")),
            "slider": (click(At("[class*=Slider-controls]", 0.4)),),
            "date": (click("Calendar"), click("Friday, March 20, 2026")),
        },
        lacks=("Tags select", "Tags option"),
        leftovers={"a search": (fill("City", "Os", role="combobox"),)},
    ),
    "quasar": Library(
        inputs={"date": (click("Choose date"), click("20"))},
        # The chosen tab is marked, though its panel does not show.
        keeps_own_state=("tab", "volume"),
        leftovers={"a tag": CHOSEN_TAG},
    ),
    "carbon": Library(
        inputs={"date": (click("Due date"), click("March 20, 2026"))},
        keeps_own_state=(*FIELDS, "tab"),
        hides_rollback=("city",),
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "naive_ui": Library(
        inputs={
            "Size option": (click(At("#size")), click("Large")),
            "City option": (click(At("#city")), click("Oslo")),
            "Tags option": NAIVE_TAG,
            "slider": (click(At(".n-slider", 0.4)),),
        },
        # Its selects and their options have no roles, so only clicks reach them.
        lacks=("Size select", "City select", "Tags select"),
        leftovers={"a tag": NAIVE_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "fluent_ui": Library(
        inputs={"date": (click("Due date"), click("20, March, 2026"))},
        keeps_own_state=("due",),
        leftovers={"a tag": CHOSEN_TAG, "a search": (fill("City", "Os", role="combobox"),)},
    ),
    "chakra_ui": Library(
        inputs={
            "Size select": (select(CHAKRA_SIZE, "Large"),),
            "Size option": (click(CHAKRA_SIZE), click("Large")),
            "City option": (click("Toggle suggestions"), click("Oslo")),
            "date": (click("Open calendar"), click("Choose Friday, March 20, 2026")),
        },
        keeps_own_state=("city",),
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "03/12/2026"),)},
    ),
    "blueprint": Library(
        leftovers={"a tag": CHOSEN_TAG, "a date": (fill("Due date", "2026-03-12"),)},
    ),
    "base_ui": Library(
        lacks=("date",),
        leftovers={"a search": (fill("City", "Os"),)},
    ),
    "vaadin": Library(
        inputs={
            "Size select": (select(VAADIN_SIZE, "Large"),),
            "Size option": (click(VAADIN_SIZE), click("Large")),
            "date": (click("Due date"), click("20 March 2026, Friday")),
        },
        lacks=("switch",),
        keeps_own_state=(*FIELDS, "tab"),
    ),
}

SETS: dict[str, tuple[str, ...]] = {
    "fitted": (
        "mui",
        "ant_design",
        "element_plus",
        "vuetify",
        "bits_ui",
        "angular_material",
        "shoelace",
        "bootstrap",
    ),
    "first": ("mantine", "primevue", "fomantic_ui"),
    "second": ("react_spectrum", "quasar", "carbon"),
    "third": ("naive_ui", "fluent_ui", "chakra_ui"),
    "fourth": ("blueprint", "base_ui", "vaadin"),
}
