"""The paper index: a materialised view of the output topic in SQLite, and the Faust app that maintains it."""
