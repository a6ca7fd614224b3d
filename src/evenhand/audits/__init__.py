"""One audit of a table or a model, from its specification to its findings."""
