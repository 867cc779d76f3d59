"""Gymnasium environments as planning and agents see them. Importing these modules does not import Gymnasium."""
