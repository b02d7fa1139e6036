"""The module names that release 0.1.0 starts and imports. Its processes can still be running after an upgrade."""
