"""The public classes and functions. They only front the layers below."""
