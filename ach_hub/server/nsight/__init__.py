"""This learner's reports, and the way to the streamers that show them."""
