"""Tables, maps and pages."""
