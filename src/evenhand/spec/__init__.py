"""Every option of an audit, checked once, for Python, the command and a saved file alike."""
