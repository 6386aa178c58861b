"""One command on many files: in parallel, past a bad file, and resumable."""
