"""The one way in to a model, for `import nnef_lsp` and for the command line. It prints nothing.

Only what `nnef_lsp.__all__` lists is promised to users. The command line also uses the other parts, module by module,
so that `check` loads only `loading`, `diagnostics` and `errors`. NumPy is imported only for a run or an export.
"""
