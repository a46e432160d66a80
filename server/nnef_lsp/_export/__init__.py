"""Writes an analysed model anew, for the Khronos tools or for tract. It knows no terminal and no editor."""
