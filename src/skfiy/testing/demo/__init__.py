"""`skfiy demo`: plays a scenario on a bundled app with planted bugs."""
