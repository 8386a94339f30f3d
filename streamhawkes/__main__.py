"""`python -m streamhawkes`."""

from streamhawkes.cli import main

if __name__ == "__main__":
    main()
