"""The hub's side of content: mirrors, and the revisions that it gives to learners."""
