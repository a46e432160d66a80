" graph.quant: a tensor's name, then a call as in the graph.
if exists('b:current_syntax')
  finish
endif

runtime! syntax/nnef.vim
syntax match nnefQuantisedTensor +\%("[^"]*"\|'[^']*'\)\ze\s*:+
highlight default link nnefQuantisedTensor Identifier

let b:current_syntax = 'nnefquant'
