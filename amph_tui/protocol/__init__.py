"""Events, commands, edit paths and rules as data: everything that is public and stored."""
