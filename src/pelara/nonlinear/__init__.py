"""The members of the self-tuning models, and how they are validated and blended."""
