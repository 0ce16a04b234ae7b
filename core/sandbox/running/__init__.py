"""The parts of one run: its files, processes, sockets, clock and limits."""
