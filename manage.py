#!/usr/bin/env python
"""`python manage.py X` is `ump X`."""

from ump_site.cli import main

if __name__ == "__main__":
    main()
