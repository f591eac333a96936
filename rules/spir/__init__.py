"""Rules for address spaces, and the parts that they share."""
