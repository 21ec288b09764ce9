"""Training without a model: `run.Run` turns a corpus and a config into trained weights."""
