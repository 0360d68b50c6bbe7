"""The studies (audit, compare, scale, fit), and the runner that they share."""
