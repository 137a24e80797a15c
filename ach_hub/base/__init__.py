"""What every other part may use: errors, names, limits, files and the state database."""
