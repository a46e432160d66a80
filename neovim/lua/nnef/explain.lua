-- :NnefExplain. Neovim keeps a diagnostic's link to its explanation, but neither `gx` nor the float follows it.
local M = {}

local function link_of(diagnostic)
  return diagnostic.source == "nnef" and vim.tbl_get(diagnostic, "user_data", "lsp", "codeDescription", "href")
end

--- The link names a heading, as in `file:///diagnostics.md#L12`, and the explanation ends before the next.
local function explanation_at(link)
  local uri, first = link:match("^(.*)#L(%d+)$")
  local lines = {}
  for _, line in ipairs(vim.list_slice(vim.fn.readfile(vim.uri_to_fname(uri)), tonumber(first))) do
    if #lines > 0 and vim.startswith(line, "## ") then
      break
    end
    table.insert(lines, line)
  end
  return lines
end

--- Explains each code on the cursor's line, in a float. A second call enters that.
function M.show()
  local lines, is_explained = {}, {}
  for _, diagnostic in ipairs(vim.diagnostic.get(0, { lnum = vim.fn.line(".") - 1 })) do
    local link = link_of(diagnostic)
    if link and not is_explained[link] then
      is_explained[link] = true
      vim.list_extend(lines, explanation_at(link))
    end
  end
  if #lines == 0 then
    return vim.notify("there is no diagnostic code to explain on this line")
  end
  vim.lsp.util.open_floating_preview(lines, "markdown", { focus_id = "nnef.explain", max_width = 100 })
end

return M
