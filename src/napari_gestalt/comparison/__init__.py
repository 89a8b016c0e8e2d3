"""Whether, and how, the shapes of some groups of objects differ."""
