"""Reads cases, writes results and draws plots."""
