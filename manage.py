#!/usr/bin/env python
from retiloop.cli import main

if __name__ == "__main__":
    main()
