"""Reading and editing the files that people really have."""
