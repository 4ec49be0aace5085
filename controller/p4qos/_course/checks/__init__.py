"""One module for each lab. Its `check(lab)` judges the files in the working folder, and yields findings."""
