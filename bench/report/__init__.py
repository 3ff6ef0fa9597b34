"""Turns the samples of scripts/bench into tables and a chart."""
