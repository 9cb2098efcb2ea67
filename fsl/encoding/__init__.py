"""From photo files to cached features."""
