"""The course's data sets, as a learner's server and kernels meet them."""
