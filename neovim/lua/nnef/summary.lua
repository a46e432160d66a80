-- The window of :NnefSummary.
local M = {}

local NAME = "nnef://summary"
local buffer

--- Shows a text below the other windows, in place of the last summary.
function M.show(text)
  if not (buffer and vim.api.nvim_buf_is_valid(buffer)) then
    buffer = vim.api.nvim_create_buf(false, true)
    vim.api.nvim_buf_set_name(buffer, NAME)
    vim.bo[buffer].bufhidden = "wipe"
    vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = buffer, desc = "Close the summary" })
  end
  local lines = vim.split(text, "\n")
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, false, { split = "below", win = -1, style = "minimal" })
  end
  vim.api.nvim_set_current_win(window)
  vim.wo[window][0].wrap = false
  vim.api.nvim_win_set_height(window, math.min(#lines, math.floor(vim.o.lines * 2 / 3)))
end

return M
