"""Texts and pictures as the numbers that a pretrained model gives them."""
