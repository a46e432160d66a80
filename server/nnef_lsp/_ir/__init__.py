"""The lowered graph, on which every question about a whole model is answered. It knows no target and no editor."""
