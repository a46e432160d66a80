-- What the server last said of each buffer's dialect and symbols.
local M = {}

function M.keep(status)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and vim.uri_from_bufnr(buffer) == status.uri then
      vim.b[buffer].nnef_status = status
      vim.cmd.redrawstatus()
    end
  end
end

return M
