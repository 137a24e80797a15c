"""The REST API of classes. docs/classes-api.md describes it."""

from . import content, downloads, learners, lifecycle, marks, personal_data, repositories, term

PARTS = (lifecycle, learners, content, downloads, marks, personal_data, repositories, term)
ROUTES = [route for part in PARTS for route in part.ROUTES]
