"""Evidence for the one object under a click, read on a log-polar grid around it."""
