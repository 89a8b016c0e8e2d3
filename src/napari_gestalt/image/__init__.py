"""Images with named axes, and the filters that every stage uses."""
