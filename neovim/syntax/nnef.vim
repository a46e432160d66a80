" NNEF in both dialects, with shape comments. Of two matches at one place, the later one here wins.
if exists('b:current_syntax')
  finish
endif

syntax keyword nnefControl for in if else yield
syntax keyword nnefBoolean true false
syntax match nnefOperator "->\|[-+*/^<>!=]=\?\|&&\|||"
syntax match nnefNumber "\<\d\+\%(\.\d*\)\?\%([eE][-+]\?\d\+\)\?\|\<inf\>"
syntax match nnefCall "\<\h\w*\ze\s*\%(<\s*\%(\h\w*\|?\)\s*\%(=\s*\h\w*\s*\)\?>\s*\)\?("
syntax match nnefArgument "\%([(,]\s*\)\@8<=\h\w*\ze\s*=[^=]"

" These are ordinary names anywhere else.
syntax match nnefKeyword "\%(^\|[;}]\)\@1<=\s*\zs\%(version\ze\s\+\d\|\%(graph\|fragment\|extension\)\ze\s\+\h\)"
syntax match nnefType "\%(\%(\h\w*\s*<\|?\s*=\|:[ (]*\|,\)\s*\)\@40<=\%(tensor\|integer\|scalar\|logical\|string\|extent\)\>\ze\s*\%([][<>,)=]\|$\)"

syntax region nnefString start=+'+ skip=+\\.+ end=+'\|$+
syntax region nnefString start=+"+ skip=+\\.+ end=+"\|$+
syntax match nnefQuotedName +\<i"\%([^"\\]\|\\.\)*"+

syntax match nnefComment "#.*" contains=@Spell
syntax match nnefShapeComment "#:[^#]*" contains=nnefNumber,nnefDirective,nnefSymbol,nnefIgnored
syntax match nnefSymbol "\<\h\w*" contained
syntax match nnefDirective "\<\%(assume\|and\|or\|not\|min\|max\)\>" contained
syntax match nnefIgnored "\<ignore\s[^#]*" contained

" In tract's assertions `#` is an operator.
syntax match nnefAssertion "\<tract_assert\>[^;]*" contains=nnefNumber,nnefOperator

highlight default link nnefControl Conditional
highlight default link nnefBoolean Boolean
highlight default link nnefOperator Operator
highlight default link nnefNumber Number
highlight default link nnefCall Function
highlight default link nnefArgument Identifier
highlight default link nnefKeyword Keyword
highlight default link nnefType Type
highlight default link nnefString String
highlight default link nnefComment Comment
highlight default link nnefShapeComment SpecialComment
highlight default link nnefSymbol Identifier
highlight default link nnefDirective Keyword
highlight default link nnefIgnored PreProc

let b:current_syntax = 'nnef'
