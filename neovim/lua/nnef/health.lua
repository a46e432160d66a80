-- :checkhealth nnef
local server = require("nnef.server")

local M = {}

local MILLISECONDS_TO_ANSWER = 30000

local function check_program(program)
  if vim.fn.executable(program) == 0 then
    return vim.health.error(("`%s` was not found"):format(program), server.advice)
  end
  local path = vim.fn.exepath(program)
  local started, result = pcall(function()
    return vim.system({ path, "--version" }, { text = true }):wait(MILLISECONDS_TO_ANSWER)
  end)
  if started and result.code == 0 then
    vim.health.ok(("%s, at %s"):format(vim.trim(result.stdout), path))
  else
    vim.health.error(("`%s --version` failed: %s"):format(path, started and result.stderr or result), server.advice)
  end
end

function M.check()
  vim.health.start("nnef-lsp")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or newer is needed")
  end
  local program = server.configured_program()
  if program then
    check_program(program)
  end
  local clients = vim.lsp.get_clients({ name = "nnef" })
  for _, client in ipairs(clients) do
    vim.health.ok(("the server is running, with %d buffer(s)"):format(vim.tbl_count(client.attached_buffers)))
  end
  if #clients == 0 then
    vim.health.info("the server is not running; it starts with the first .nnef file")
  end
  vim.health.info("log: " .. vim.lsp.log.get_filename())
end

return M
