"""Electron apps: the web surface operates the page, and the native one its menus and dialogs."""
