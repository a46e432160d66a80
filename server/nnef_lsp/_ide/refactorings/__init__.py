"""Rewrites that a user asks for where nothing is wrong. They are looked for on each move of the cursor."""
