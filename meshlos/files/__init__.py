"""Reading what people type, and writing without ever leaving half a file."""
