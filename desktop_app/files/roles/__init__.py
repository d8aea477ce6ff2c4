"""Detection of column roles (source, weight, id, label and so on) from contents and names."""
