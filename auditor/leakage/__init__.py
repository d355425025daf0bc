"""The kinds of leak. Each module holds one leak's detectors, repair and advice."""
