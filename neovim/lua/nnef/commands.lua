-- :NnefRun, :NnefDiff, :NnefSummary and :NnefSizes.
local M = {}

local function complain(message)
  vim.notify(message, vim.log.levels.ERROR)
end

local function execute(command, argument, take_result)
  local client = vim.lsp.get_clients({ name = "nnef", bufnr = 0 })[1]
  if not client then
    return complain("the NNEF server is not attached to this buffer: see :checkhealth nnef")
  end
  argument.uri = vim.uri_from_bufnr(0)
  local call = { title = command, command = command, arguments = { argument } }
  client:exec_cmd(call, { bufnr = 0 }, function(failure, result)
    if failure then
      complain(failure.message)
    elseif take_result then
      take_result(result)
    end
  end)
end

local function symbols()
  return vim.tbl_get(vim.b.nnef_status or {}, "symbols")
end

local function path_of(text)
  return vim.fs.abspath(vim.fs.normalize(text, { expand_env = false }))
end

--- How each option of :NnefRun is read. The server checks the values.
local RUN_OPTIONS = {
  against = tostring,
  atol = tonumber,
  expect = path_of,
  inputs = path_of,
  precision = tostring,
  rtol = tonumber,
}
local RUN_WORDS =
  { "against=tract", "against=khronos", "atol=", "expect=", "inputs=", "precision=f16", "precision=quant", "rtol=" }

--- The server shows the summary itself.
--- @param words string[]? Such as `expect=io.npz` and `rtol=1e-3`.
function M.run(words)
  local options = {}
  for _, word in ipairs(words or {}) do
    local name, text = word:match("^(%a+)=(.+)$")
    local value = RUN_OPTIONS[name] and RUN_OPTIONS[name](text)
    if not value then
      return complain(("`%s` is not an option such as `expect=io.npz`, `against=tract` or `precision=f16`"):format(word))
    end
    options[name] = value
  end
  execute("nnef.server.run", options)
end

function M.complete_run(typed)
  local name, start = typed:match("^(%a+)=(.*)$")
  if RUN_OPTIONS[name] == path_of then
    return vim.tbl_map(function(file)
      return name .. "=" .. file:gsub(" ", "\\ ")
    end, vim.fn.getcompletion(start, "file"))
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, typed)
  end, RUN_WORDS)
end

--- @param depth string How many levels of blocks to show. If empty, as many as fit a screen.
function M.summary(depth)
  if depth ~= "" and not depth:match("^[1-9]%d?%d?$") then
    return complain(("`%s` is not a number of levels, such as `2`"):format(depth))
  end
  execute("nnef.server.summary", { depth = tonumber(depth) }, function(result)
    require("nnef.summary").show(result.text)
  end)
end

--- @param old string The path of the model to compare this buffer with.
function M.diff(old)
  local buffer = vim.api.nvim_get_current_buf()
  execute("nnef.server.diff", { old = path_of(old) }, function(result)
    require("nnef.changes").show(result, buffer)
  end)
end

--- @param text string Such as `N=4 H=64` or `N = 4, H = 64`. If empty, it frees the symbols.
function M.set_sizes(text)
  local sizes, known = vim.empty_dict(), symbols()
  for binding in text:gsub("%s*=%s*", "="):gmatch("[^%s,]+") do
    local name, size = binding:match("^([^=]+)=(%d+)$")
    if not name then
      return complain(("`%s` is not a symbol with its size, such as `N=4`"):format(binding))
    elseif known and not vim.list_contains(known, name) then
      local choice = #known > 0 and table.concat(known, ", ") or "none"
      return complain(("`%s` is not a symbol of this graph, which has %s"):format(name, choice))
    end
    sizes[name] = tonumber(size)
  end
  execute("nnef.server.configure", { sizes = sizes })
end

function M.complete_sizes(typed)
  local found = {}
  for _, symbol in ipairs(symbols() or {}) do
    if vim.startswith(symbol, typed) then
      table.insert(found, symbol .. "=")
    end
  end
  return found
end

return M
