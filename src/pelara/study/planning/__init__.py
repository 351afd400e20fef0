"""Which jobs a study needs, and the digests that decide what runs again."""
