"""A spare seat's server, which loads before it has a learner."""

KEY = "ACH_SPARE_KEY"  # It is set for a spare alone.
