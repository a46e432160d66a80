-- Runs the scenario that $SCENARIO names, in a folder with the test models. Exits with 1 if it fails.
local messages = {}
vim.notify = function(message)
  table.insert(messages, message)
end

local function eventually(what, condition)
  assert(vim.wait(90000, condition, 20), "waited in vain for " .. what)
end

local function same(found, expected)
  assert(vim.deep_equal(found, expected), ("expected %s, found %s"):format(vim.inspect(expected), vim.inspect(found)))
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

local function has(text, part)
  return text:find(part, 1, true) ~= nil
end

local function await_message(part)
  eventually(part, function()
    return has(table.concat(messages, "\n") .. vim.fn.execute("messages"), part)
  end)
end

local function await_hint(part)
  eventually("the hint " .. part, function()
    return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(hint)
      return has(vim.inspect(hint.inlay_hint.label), part)
    end)
  end)
end

local function await_diagnostics(count)
  eventually(count .. " diagnostics", function()
    return #vim.diagnostic.get(0) == count
  end)
  return vim.diagnostic.get(0)
end

local function open_pool()
  vim.cmd.edit("pool/graph.nnef")
  eventually("the server", function()
    return vim.b.nnef_status ~= nil
  end)
end

local function health()
  vim.cmd.checkhealth("nnef")
  eventually("the report", function()
    return has(text_of(0), "log: ")
  end)
  return text_of(0)
end

local scenarios = {}

function scenarios.diagnostics()
  open_pool()
  -- The columns after the emoji differ in each encoding.
  vim.fn.setline(9, "    result = relu(small); w = variable(label = '🙂', shape = [1]); z = rleu(w);")
  local fault
  eventually("the error", function()
    fault = vim.iter(vim.diagnostic.get(0)):find(function(each)
      return each.code == "unknown-operation"
    end)
    return fault ~= nil
  end)
  same(vim.api.nvim_buf_get_text(0, fault.lnum, fault.col, fault.end_lnum, fault.end_col, {}), { "rleu" })

  vim.cmd("NnefExplain")
  await_message("no diagnostic code to explain")
  vim.fn.cursor(9, 1)
  vim.cmd("NnefExplain")
  local explained = text_of(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview))
  local printed = vim.trim(vim.fn.system({ "nnef-lsp", "explain", "unknown-operation" }))
  assert(has(explained, printed) and not has(explained, "## unknown-reg"), explained)

  vim.fn.setline(9, "    result = relu(small);")
  await_diagnostics(0)
end

function scenarios.quantisation()
  vim.cmd.edit("quantised/graph.quant")
  same({ vim.bo.filetype, vim.bo.commentstring }, { "nnefquant", "# %s" })
  assert(has(await_diagnostics(1)[1].message, "absent"))
end

function scenarios.hover()
  open_pool()
  vim.fn.search("small")
  vim.cmd.normal("K")
  eventually("the hover", function()
    return vim.b.lsp_floating_preview ~= nil
  end)
  local shown = text_of(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview))
  assert(has(shown, "[N, 8, (H + 1) // 2, (W + 1) // 2]"), shown)
end

function scenarios.extract()
  open_pool()
  vim.ui.select = function(items, _, choose)
    choose(vim.iter(items):find(function(item)
      return item.action.title == "Extract 2 statements as a model"
    end))
  end
  vim.cmd.normal("8GVjgra")
  eventually("the part", function()
    return has(vim.api.nvim_buf_get_name(0), "pool-result/graph.nnef")
  end)
  assert(has(text_of(0), "graph pool( features ) -> ( result )"), text_of(0))
end

function scenarios.hints_and_sizes()
  open_pool()
  await_hint("[N, 8, H, W]")
  same(vim.fn.getcompletion("NnefSizes ", "cmdline"), { "N=", "H=", "W=" })
  vim.cmd("NnefSizes N=4, H = 10")
  await_hint("[4, 8, 10, W]")
  vim.cmd("NnefSizes H=ten")
  await_message("`H=ten` is not a symbol with its size")
  vim.cmd("NnefSizes Q=1")
  await_message("`Q` is not a symbol of this graph, which has N, H, W")
  vim.cmd("NnefSizes")
  await_hint("[N, 8, H, W]")
end

function scenarios.completion()
  open_pool()
  vim.fn.setline(9, "    result = relu(feat")
  vim.o.completeopt = "menu"
  vim.api.nvim_input("9GA<C-x><C-o>")
  -- Keys are read only once this function has returned.
  return function()
    return vim.fn.getline(9) == "    result = relu(features"
  end
end

function scenarios.rename()
  open_pool()
  local expected = text_of(0):gsub("result", "activation")
  vim.fn.search("result = ")
  vim.lsp.buf.rename("activation")
  eventually("the new name", function()
    return text_of(0) == expected
  end)
end

function scenarios.run()
  vim.cmd("NnefRun")
  await_message("not attached")
  open_pool()
  vim.cmd("NnefRun")
  await_message("N = 1, H = 32, W = 48")
end

function scenarios.run_with_options()
  open_pool()
  same(vim.fn.getcompletion("NnefRun pre", "cmdline"), { "precision=f16", "precision=quant" })
  same(vim.fn.getcompletion("NnefRun expect=po", "cmdline"), { "expect=pool/" })
  vim.cmd("NnefRun rtol=much")
  await_message("`rtol=much` is not an option")
  vim.cmd([[NnefRun expect=no\ such.npz]])
  await_message("my modèles/no such.npz")
  vim.api.nvim_buf_set_lines(0, 8, 9, false, { "    result = mul(small, 1000000.0);" })
  vim.cmd("NnefRun precision=f16")
  same(await_diagnostics(1)[1].code, "new-infinity")
end

local function open_layers()
  local lines = { "version 1.0;", "extension tract_registry tract_core;", "graph g(x0) -> (x2)", "{" }
  table.insert(lines, "x0 = external(shape = [S, 8]);")
  for n = 0, 1 do
    local layer = [[
      w@ = variable(shape = [8, 8], label = 'layers.@.weight');
      shape@ = tract_core_shape_of(x@);
      first@ = slice(shape@, axes = [0], begin = [0], end = [1]);
      x% = matmul(reshape(x@, shape = [squeeze(first@, axes = [0]), 8]), w@);]]
    vim.list_extend(lines, vim.split(layer:gsub("[@%%]", { ["@"] = n, ["%"] = n + 1 }), "\n"))
  end
  vim.cmd.edit("layers.nnef")
  vim.fn.setline(1, vim.list_extend(lines, { "}" }))
end

function scenarios.blocks()
  open_layers()
  vim.wo.foldmethod, vim.wo.foldexpr, vim.wo.foldlevel = "expr", "v:lua.vim.lsp.foldexpr()", 99
  await_hint("= [S, 8]")
  eventually("the lens", function()
    return has(vim.inspect(vim.lsp.codelens.get({ bufnr = 0 })), "layers.1: 64 parameters")
  end)
  eventually("the faded line", function()
    return vim.tbl_get(vim.lsp.semantic_tokens.get_at_pos(0, 10, 20) or {}, 1, "type") == "comment"
  end)
  eventually("the folds", function()
    return vim.fn.foldlevel(11) == 4
  end)
  vim.lsp.foldclose("region")
  eventually("the extents to be folded away", function()
    return vim.fn.foldclosed(12) == 11
  end)
  same({ vim.fn.foldclosed(13), #vim.diagnostic.get(0) }, { -1, 0 })

  local graph = vim.api.nvim_get_current_win()
  vim.cmd("NnefSummary deep")
  await_message("`deep` is not a number of levels")
  for _, command in ipairs({ "NnefSummary", "NnefSummary 1" }) do
    vim.api.nvim_set_current_win(graph)
    vim.cmd(command)
    eventually("the summary", function()
      return vim.api.nvim_get_current_win() ~= graph
    end)
    assert(has(text_of(0), "layers") and has(text_of(0), "Total"), text_of(0))
    same({ #vim.api.nvim_list_wins(), vim.bo.modifiable }, { 2, false })
  end
  vim.cmd.normal("q")
  same(vim.api.nvim_list_wins(), { graph })
end

function scenarios.changes()
  open_pool()
  local graph = vim.api.nvim_get_current_buf()
  vim.fn.writefile(vim.fn.getline(1, "$"), "old model.nnef")
  vim.fn.setline(7, "    features = copy(image);")
  vim.fn.setline(9, "    result = tanh(small);")
  vim.cmd("NnefDiff old\\ model.nnef")
  await_message("2 changes.")
  local removed, replaced = unpack(vim.fn.getqflist())
  same({ vim.fs.basename(vim.fn.bufname(removed.bufnr)), removed.lnum }, { "old model.nnef", 7 })
  same({ replaced.bufnr, replaced.lnum, replaced.text }, { graph, 9, "replaced `relu` by `tanh` (old line 9)" })
end

function scenarios.highlighting()
  vim.cmd.edit("pool/graph.nnef")
  vim.fn.append("$", { "extension tract_assert A#B >= 1;", [[graph = f(i"a#b", 'c#d', true); # note]], "#: assume Q > 1" })
  local expected = {
    ["version"] = "nnefKeyword",
    ["graph pool"] = "nnefKeyword",
    ["graph ="] = "",
    ["external"] = "nnefCall",
    ["scalar"] = "nnefType",
    ["stride"] = "nnefArgument",
    ["48"] = "nnefNumber",
    ["#: "] = "nnefShapeComment",
    ["H, W"] = "nnefSymbol",
    ["assume"] = "nnefDirective",
    ["#B"] = "nnefAssertion",
    ["#b"] = "nnefQuotedName",
    ["#d"] = "nnefString",
    ["true"] = "nnefBoolean",
    ["note"] = "nnefComment",
  }
  for text, group in pairs(expected) do
    vim.fn.cursor(1, 1)
    local line, column = unpack(vim.fn.searchpos("\\C\\V" .. text, "c"))
    same({ text, vim.fn.synIDattr(vim.fn.synID(line, column, 1), "name") }, { text, group })
  end
  vim.cmd.normal("1Ggcc")
  same(vim.fn.getline(1), "# version 1.0;")
end

function scenarios.health()
  open_pool()
  local report = health()
  assert(report:match("OK nnef%-lsp %d") and has(report, "is running") and not has(report, "ERROR"), report)
end

function scenarios.missing_server()
  vim.lsp.config("nnef", { cmd = { "no-such-server" } })
  vim.cmd.edit("pool/graph.nnef")
  await_message("`no-such-server` was not found")
  local report = health()
  assert(has(report, "ERROR") and has(report, "bootstrap.py"), report)
end

local function finish(failure)
  io.stderr:write(failure and ("%s\nmessages: %s\n"):format(failure, vim.inspect(messages)) or "scenario passed\n")
  vim.cmd(failure and "cquit 1" or "qall!")
end

local function finish_when(condition, tries)
  if condition() then
    finish()
  elseif tries == 0 then
    finish("the keys left this text:\n" .. text_of(0))
  else
    vim.defer_fn(function()
      finish_when(condition, tries - 1)
    end, 100)
  end
end

vim.schedule(function()
  local passed, result = xpcall(scenarios[vim.env.SCENARIO], debug.traceback)
  if passed and result then
    finish_when(result, 900)
  else
    finish(result)
  end
end)
