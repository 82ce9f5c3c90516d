"""Text, documents and their index. No torch."""
