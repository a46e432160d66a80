-- Where the server's program is.
local M = {}

local repository = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")

M.advice = ("Put `nnef-lsp` on PATH, or install it beside the plugin and restart Neovim: python3 %s run --version"):format(
  vim.fn.shellescape(repository .. "/bootstrap.py")
)

--- The one on PATH, or else the one that bootstrap.py installed in the plugin's own checkout.
function M.program()
  local own = repository .. (vim.fn.has("win32") == 1 and "/.venv/Scripts/nnef-lsp.exe" or "/.venv/bin/nnef-lsp")
  return vim.fn.executable("nnef-lsp") == 0 and vim.fn.executable(own) == 1 and own or "nnef-lsp"
end

--- The program that will be started, after the user's own configuration. Nil if that gives a function.
function M.configured_program()
  local command = vim.lsp.config.nnef.cmd
  return type(command) == "table" and command[1] or nil
end

--- Neovim itself mentions a missing server only in its log.
function M.warn_if_missing()
  local program = vim.fn.has("nvim-0.11") == 1 and M.configured_program()
  if program and vim.fn.executable(program) == 0 then
    vim.schedule(function()
      vim.notify_once(("`%s` was not found: see :checkhealth nnef"):format(program), vim.log.levels.WARN)
    end)
  end
end

return M
