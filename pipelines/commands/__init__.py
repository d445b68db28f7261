"""One module for each command, with `main(flags, arguments) -> exit status`."""
