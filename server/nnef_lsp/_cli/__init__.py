"""The commands and what they print. A command is imported only when it is chosen, so that each starts lightly."""
