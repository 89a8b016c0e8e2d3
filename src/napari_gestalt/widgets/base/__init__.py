"""What all widgets share: background jobs, reading layers, making layers, and controls."""
