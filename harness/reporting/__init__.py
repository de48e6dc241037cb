"""Results, the ledger that they are held against, and the reports made from them."""
