"""Seeds that depend on names alone, never on the order of jobs or of a list."""

import hashlib
import json


def seed_from(*names: object) -> int:
    """Return a 31-bit seed, the same on every machine for names that print the same."""
    digest = hashlib.sha256(json.dumps([str(name) for name in names]).encode()).digest()
    return int.from_bytes(digest[:4], "big") >> 1
