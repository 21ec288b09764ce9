"""Private: text in, vocabulary counts and jobs of integer ids out."""
