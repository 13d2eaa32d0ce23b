"""What each subcommand of `labkit` does. cli.py has their options."""
