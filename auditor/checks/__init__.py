"""One file a check. Each is a function of (case, lab, policy) that returns a Finding."""
