"""Validate the parts of a value with Pydantic before the whole has arrived.

shapes   reads a Pydantic type as a tree of parts that can be validated alone
checker  validates each part when the JSON parser finishes it
ledger   keeps the user's validators from running again for the whole
"""
