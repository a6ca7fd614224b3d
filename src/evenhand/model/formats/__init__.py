"""The files that hold a model, one module for each format. `storage` chooses among them."""
