"""From the bytes of a file to checked values, each with the line that it stands on."""
