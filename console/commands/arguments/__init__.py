"""Each command's arguments and help. Light to import, since every command builds the whole parser."""
