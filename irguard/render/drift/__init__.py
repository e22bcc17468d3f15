"""The drift report's renderings, all made from `irguard.drift.model`."""
