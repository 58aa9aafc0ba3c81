"""For a developer's machine: nothing here is deployed."""
