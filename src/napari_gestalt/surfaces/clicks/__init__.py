"""Local hypotheses: the evidence, candidates, energy and diffusion again, around one click."""
