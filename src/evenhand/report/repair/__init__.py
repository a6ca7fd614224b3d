"""Every sentence, table and page about a repair."""
