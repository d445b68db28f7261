"""A network as plain data, and the one table of operators that everything which walks it goes by."""
