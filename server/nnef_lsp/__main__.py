import sys

from nnef_lsp._cli.main import main

sys.exit(main())
