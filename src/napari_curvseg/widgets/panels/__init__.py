"""The docked widgets, and the rows that they are made of."""
