"""Each subcommand is a module here, with a function of the module's name."""
