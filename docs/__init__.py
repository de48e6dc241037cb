"""The manual, and the code that fills its figures in from the ledger."""
