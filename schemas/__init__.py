"""Data that crosses a process boundary: papers, events, their encodings, and export file formats."""
