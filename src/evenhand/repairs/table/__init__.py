"""The repair of a table: a threshold for each group, or one weighted sum for everybody."""
