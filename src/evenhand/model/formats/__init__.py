"""The files that hold a model, one module for each format. The file's name chooses one."""
