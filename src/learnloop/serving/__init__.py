"""The HTTP service and its journal."""
