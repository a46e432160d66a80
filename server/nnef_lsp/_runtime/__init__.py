"""The executor: NumPy kernels, run on what the analysis lowered. It knows no syntax, no editor and no terminal."""
