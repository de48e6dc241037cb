"""The recorded findings: what an entry holds, what counts as a change, and the files."""
