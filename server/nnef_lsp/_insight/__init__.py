"""What a model costs and how it is built, as plain functions of the lowered graph."""
