"""The start-up hook."""
