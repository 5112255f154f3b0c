"""Operates desktop apps through their accessibility trees and their pixels."""
