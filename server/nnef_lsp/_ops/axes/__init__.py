"""Axis maps: which items of its operands an item of a result depends on. `links` says how to read one."""
