"""`skfiy smoke`: each proves one route through the installed product, in a home of its own."""
