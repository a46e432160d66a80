-- The quickfix list of :NnefDiff.
local M = {}

local function line_of(number)
  return type(number) == "number" and number + 1 or nil
end

--- An entry leads to the new text. What was removed leads to the old one, unless that is in an archive.
local function entry(diff, buffer, change, place)
  local old, new = line_of(place.oldLine), line_of(place.newLine)
  if old and #place.newLines == 0 and #place.oldLines > 0 and not diff.oldIsArchive then
    return { filename = vim.uri_to_fname(diff.oldUri), lnum = old, text = change.message }
  end
  return { bufnr = buffer, lnum = new or 1, text = change.message .. (old and (" (old line %d)"):format(old) or "") }
end

--- @param diff table The result of `nnef.server.diff`.
--- @param buffer integer The new model's.
function M.show(diff, buffer)
  local items = {}
  for _, change in ipairs(diff.changes) do
    for _, place in ipairs(change.places) do
      table.insert(items, entry(diff, buffer, change, place))
    end
  end
  vim.fn.setqflist({}, " ", { title = "Changes since " .. vim.uri_to_fname(diff.oldUri), items = items })
  vim.cmd("botright cwindow")
  vim.notify(diff.summary)
end

return M
