"""The SQL. It takes what access.py has checked, and holds no rules of its own."""
