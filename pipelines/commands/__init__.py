"""The subcommands of `fsl`."""
