"""`python -m paperwire`, which puts the working directory first on `sys.path`."""

import sys

from paperwire.shadowing import check_not_shadowed

if __name__ == "__main__":
    try:
        check_not_shadowed("schemas", "classifier", "streams")
    except ImportError as error:
        sys.exit(f"paperwire: {error}")

    from paperwire.cli.main import main

    main()
