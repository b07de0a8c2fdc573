"""Readers for what people send: documents, pictures and speech."""
