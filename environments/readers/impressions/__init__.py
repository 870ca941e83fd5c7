"""Read impression logs, which say what was shown, where, and what of it was clicked.

A *request* is one page for one query, and a *slot* is one item on it. Start at `logs.py`.
"""
