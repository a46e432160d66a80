"""How much text is read. Anything past these gets a quick `limit-exceeded`."""

MAX_CHARACTERS = 256 * 2**20
"""In one file."""
MAX_STATEMENTS = 600_000
"""In one file, counted as its semicolons."""
MAX_ITEMS = 8_000_000
"""In all the arrays and calls of one file, counted as its commas."""
MAX_BROKEN_STATEMENTS = 25_000
"""In one file."""
MAX_TOKENS = 225_000
"""In one statement. An array of numbers is one token, however long."""
MAX_NESTING = 200
"""Brackets inside brackets."""
MAX_DEPTH = 2_000
"""Levels of an expression's tree: a sum has one for each term."""
MAX_DIGITS = 1_000
"""In the whole part, the fraction or the exponent of a number."""
MAX_FORMULA_TOKENS = 400
"""In one extent or condition of a shape comment, or one `tract_assert`."""
MAX_FORMULA_NESTING = 32
"""Parentheses, signs and powers inside each other, in the same places."""
