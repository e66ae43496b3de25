"""`python -m sxml` is the `sxml` command."""

from sxml.cli import main

if __name__ == "__main__":
    main(prog_name="sxml")
