"""`skfiy mac check`: tests what skfiy assumes of macOS, on the user's own Mac."""
