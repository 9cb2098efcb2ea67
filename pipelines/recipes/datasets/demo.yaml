# Synthetic scenes that need no download. The default.
data: {name: demo}
