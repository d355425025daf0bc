"""Each kind of prior knowledge, as a challenger beside its twin that lacks it."""
