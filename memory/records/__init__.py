"""The rows of work: sessions, tasks, the journal, mail, questions, calls and jobs."""
