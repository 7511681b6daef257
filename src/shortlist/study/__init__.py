"""A user study of whether an explanation helps: its design, and its statistics."""
