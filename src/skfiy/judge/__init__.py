"""Decides from a step's facts whether its control did its job. It reads no app and no clock."""
