"""A language server and checker for NNEF.

The command line, the protocol and the settings are the public interface. Of this package only `__version__` is.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
