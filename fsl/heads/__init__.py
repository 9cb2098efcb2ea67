"""What turns one photo's features into class scores in a fitted model."""
