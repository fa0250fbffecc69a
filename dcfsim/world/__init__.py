"""Who is present, where, and at what rate, step by step."""
