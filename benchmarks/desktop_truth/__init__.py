"""Breaks controls of desktop apps, and counts the wrong answers that skfiy gives."""
