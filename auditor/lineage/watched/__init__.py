"""Running a script under the watcher, and testing by experiment whether the scored outcomes reach its model."""
