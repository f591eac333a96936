"""Rules for any module."""
