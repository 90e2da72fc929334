"""A typed view of a Cobaya model, and every use of what Cobaya does not document."""
