"""`python -m leanon` is the command `leanon`."""

from leanon.cli import main

if __name__ == "__main__":
    main()
