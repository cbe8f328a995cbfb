"""The agent's commands as tools of the Model Context Protocol."""
