"""Counts GPU-hours from the times of leases, and sets budgets against them."""
