"""What changed between two lowered graphs: they are aligned by structure, and what is left over is put into words."""
