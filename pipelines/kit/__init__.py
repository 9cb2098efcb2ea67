"""`fsl kit`: a folder from which a machine with no network installs all that sorts a survey."""
