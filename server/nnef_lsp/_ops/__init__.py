"""What each operation is: signature, documentation, shape rule and cost. Knows no document and no file."""
