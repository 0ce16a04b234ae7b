"""A whole Worktop against the emulators, in this process or as the real program."""
