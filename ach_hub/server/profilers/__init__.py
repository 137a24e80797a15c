"""The `nsys` and `ncu` that learners run. They import only the standard library, to start fast."""
