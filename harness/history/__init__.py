"""What past commits did: their changes, their findings, and which of them are checkpoints."""
