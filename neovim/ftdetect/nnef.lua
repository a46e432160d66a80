vim.filetype.add({
  extension = { nnef = "nnef" },
  filename = { ["graph.quant"] = "nnefquant" },
})
