"""Code that runs only in a child process, where a hostile or huge file can do the bot no harm."""
