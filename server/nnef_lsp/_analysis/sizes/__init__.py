"""Decides the demands on symbols, proves contracts, and works out sample sizes."""
