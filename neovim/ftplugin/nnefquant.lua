vim.cmd.runtime("ftplugin/nnef.lua")
