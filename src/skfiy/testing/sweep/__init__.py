"""`skfiy sweep`: tries every control of an app, with no model and no script."""
