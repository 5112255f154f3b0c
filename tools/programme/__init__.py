"""The alpha programme: the commands of maintainers and testers. See docs/development/alpha.md."""
