"""Checks that run kvbridge inside real serving engines, and compare with one engine alone."""
