"""Symmetric positive definite (SPD) matrices: eigensolver, functions and layers."""
