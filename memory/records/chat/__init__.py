"""The records of chats: messages in and out, posts, and what each chat has chosen."""
