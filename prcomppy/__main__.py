import sys

from prcomppy.cli.main import main

sys.exit(main())
