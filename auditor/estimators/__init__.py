"""Reading fitted estimators, and making unfitted copies. No other package touches their private attributes."""
