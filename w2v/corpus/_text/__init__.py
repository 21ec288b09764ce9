"""Files of plain text as a corpus."""
