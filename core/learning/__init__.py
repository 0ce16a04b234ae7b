"""After the answer: the digest, the learning call, the gate, and what memory then gains."""
