"""The few operations and fragments that the code has to know by name. All else is told by an operation's traits."""

from __future__ import annotations

COPY = "copy"
"""What `y = x;` comes to."""
SCAN = "tract_core_scan"
SUBMODEL = "tract_core_submodel"
PROPERTIES = "tract_core_properties"
"""The fragment in which a file of tract's keeps its metadata. tract reads it, though nothing calls it."""
CAST = "tract_core_cast"
"""What converts a tensor to another element type in tract's dialect."""
