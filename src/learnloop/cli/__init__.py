"""The command line. It parses, calls and prints; commands import what they need when they run."""
