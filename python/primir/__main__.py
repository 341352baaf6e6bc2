import sys

from primir._cli import main

sys.exit(main())
