if vim.g.loaded_nnef then
  return
end
vim.g.loaded_nnef = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("nnef-lsp needs Neovim 0.11 or newer", vim.log.levels.WARN)
  return
end

vim.lsp.enable("nnef")

-- Not `on_attach`, which a user's own would replace.
vim.api.nvim_create_autocmd("LspAttach", {
  group = vim.api.nvim_create_augroup("nnef", {}),
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "nnef" then
      vim.lsp.inlay_hint.enable(true, { bufnr = event.buf })
      -- Neovim 0.11 lacks this.
      if vim.lsp.codelens.enable then
        vim.lsp.codelens.enable(true, { bufnr = event.buf })
      end
    end
  end,
})

vim.api.nvim_create_user_command("NnefRun", function(command)
  require("nnef.commands").run(command.fargs)
end, {
  desc = "Run the graph in this buffer, with options such as expect=io.npz, against=tract or precision=f16",
  nargs = "*",
  complete = function(typed)
    return require("nnef.commands").complete_run(typed)
  end,
})

vim.api.nvim_create_user_command("NnefSummary", function(command)
  require("nnef.commands").summary(command.args)
end, { desc = "Show the blocks of the graph in this buffer with their cost, to a depth if one is given", nargs = "?" })

vim.api.nvim_create_user_command("NnefExplain", function()
  require("nnef.explain").show()
end, { desc = "Explain the diagnostic codes on the cursor's line" })

vim.api.nvim_create_user_command("NnefDiff", function(command)
  require("nnef.commands").diff(command.fargs[1])
end, { desc = "List what changed from an older model to this buffer", nargs = 1, complete = "file" })

vim.api.nvim_create_user_command("NnefSizes", function(command)
  require("nnef.commands").set_sizes(command.args)
end, {
  desc = "Bind the symbols of this buffer, as in N=4 H=64, or free them all",
  nargs = "*",
  complete = function(typed)
    return require("nnef.commands").complete_sizes(typed)
  end,
})
