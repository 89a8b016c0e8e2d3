"""The parts of the Teach tab, which `widgets/learn.py` puts together."""
