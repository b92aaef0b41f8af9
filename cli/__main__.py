import sys

from madstream.cli.main import main

sys.exit(main())
