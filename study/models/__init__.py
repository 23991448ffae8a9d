"""Networks that map audio (batch, samples) to audio of the same shape and level."""
