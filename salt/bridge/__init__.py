"""Brine's worker, which runs on the site's own Salt. It is loaded as the package `brine_bridge`."""
