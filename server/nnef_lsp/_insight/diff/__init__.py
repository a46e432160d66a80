"""What changed between two lowered graphs: they are aligned by structure, and what is left over is put into words.

`digests` hashes the weights, `nodes` strips the graphs down, and `alignment` pairs them. `pairs` then judges each pair
by itself, and `regions` reports all that has no partner. A poor alignment therefore gives more changes than needed, but
never hides one. `weights` reads again only those whose hashes differ. `structure` and `repeats` merge the changes.
"""
