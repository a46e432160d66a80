"""The parts of a diff that need arrays: how two weights differ, and where two runs on the same inputs part."""
