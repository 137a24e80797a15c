"""The REST API of classes. docs/classes-api.md describes it."""

from . import content, downloads, learners, lifecycle

ROUTES = [*lifecycle.ROUTES, *learners.ROUTES, *content.ROUTES, *downloads.ROUTES]
