# Both hooks are serial, since parallel batches could each get a file of the same model.
- id: nnef-lsp-check
  name: nnef-lsp check
  description: Check the NNEF models whose graph, weights, quantisation, resources or archive changed.
  entry: nnef-lsp check --changed
  language: python
  files: '(\.(nnef|nnef\.tar|nnef\.tgz|nnef\.tar\.gz|dat|safetensors|json)|(^|/)graph\.quant)$'
  require_serial: true

- id: nnef-lsp-format
  name: nnef-lsp format
  description: Format NNEF graphs and graph.quant.
  entry: nnef-lsp format
  language: python
  files: '(\.nnef|(^|/)graph\.quant)$'
  # An archive may be called model.nnef too.
  types: [text]
  require_serial: true
