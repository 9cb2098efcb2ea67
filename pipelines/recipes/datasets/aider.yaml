# Seen classes, 4:1:2 by photo. Kyrkou and Theocharides; for non-commercial use.
data: {name: aider}
