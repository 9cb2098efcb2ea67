"""One thin module for each DVC stage: read params, call the library, write outputs."""
