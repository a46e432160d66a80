return {
  cmd = { require("nnef.server").program(), "server" },
  filetypes = { "nnef", "nnefquant" },
  root_markers = { "nnef-lsp.toml", ".git" },
  get_language_id = function(_, filetype)
    return filetype == "nnefquant" and "nnef-quant" or "nnef"
  end,
  -- For :NnefExplain.
  capabilities = { textDocument = { publishDiagnostics = { codeDescriptionSupport = true } } },
  init_options = { status = true },
  handlers = {
    ["nnef/status"] = function(_, status)
      require("nnef.status").keep(status)
    end,
  },
}
