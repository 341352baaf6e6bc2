import sys

from primir._cli.main import main

sys.exit(main())
