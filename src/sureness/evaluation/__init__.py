"""The sureness paper, and stored models."""
