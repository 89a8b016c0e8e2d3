"""Making drawings of illusory figures: their geometry, random families, and pixels."""
