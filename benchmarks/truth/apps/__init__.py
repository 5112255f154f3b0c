"""The apps under test. Each module's `APP` has the app's tasks and a function that serves it."""

SETS: dict[str, tuple[str, ...]] = {
    "fitted": (
        "jupyter_lab",
        "gradio",
        "tensorboard",
        "django_admin",
        "react_mui",
        "gitea",
        "streamlit",
    ),
    "first": ("fava", "optuna_dashboard", "sqlite_web", "syncthing"),
    "second": ("nicegui", "node_red", "octoprint", "radicale"),
    "third": ("mailpit", "tiddlywiki", "transmission", "wagtail"),
    "fourth": ("calibre_web", "isso", "piccolo_admin", "ungit"),
}
"""The judge was written against the fitted apps. Each other set was new to it when first run."""
