"""The records that are saved, field for field, and their one loader."""
