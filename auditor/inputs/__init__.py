"""From files and objects to a Case. Every refusal of bad input happens here."""
