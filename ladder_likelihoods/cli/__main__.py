"""`python -m ladder_likelihoods.cli`, for where the `ladder` script is not on the path."""

import sys

from ladder_likelihoods.cli import main

sys.exit(main())
