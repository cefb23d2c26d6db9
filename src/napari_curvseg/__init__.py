"""Segment images whose boundaries are faint, broken or made of texture."""
