"""Commands that rebuild the shipped models from their sources. They are not part of the wheel."""
