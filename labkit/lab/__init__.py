"""The interactive lab. The page owns what is being edited; Python turns each edit into a picture."""
