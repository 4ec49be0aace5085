"""The lab course: its catalogue, and how a solution is checked and graded."""
