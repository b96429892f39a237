"""Output of events as files and terminal tables, event filters, and parallel classification."""
