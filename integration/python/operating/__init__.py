"""What an operator sees and relies on: the command, access, limits and the web page."""
