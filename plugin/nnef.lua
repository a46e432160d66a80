-- Plugin managers look only at the root of a repository, and the Neovim plugin is in neovim/.
local this_file = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p")
local folder = vim.fn.fnamemodify(this_file, ":h:h") .. "/neovim"

vim.opt.runtimepath:append(folder)
dofile(folder .. "/ftdetect/nnef.lua")
dofile(folder .. "/plugin/nnef.lua")
