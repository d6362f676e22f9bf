"""Importing the folder of a familiar that another program ran."""
