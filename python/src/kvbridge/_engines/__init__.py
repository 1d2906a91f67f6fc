"""What the engines' plug-ins share. It needs pydantic, which every engine brings."""
