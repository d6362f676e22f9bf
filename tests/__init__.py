"""Tests, the stand-ins they run against, and benchmarks."""
