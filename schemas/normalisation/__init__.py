"""Converting a raw record to a `Paper`: field layouts, ids, dates and names."""
