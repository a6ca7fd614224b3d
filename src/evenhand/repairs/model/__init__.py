"""The repair of a model: a new table for its decision."""
