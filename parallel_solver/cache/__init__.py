"""The cache of solved states, on diskcache."""
