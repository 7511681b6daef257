"""The web app: a worklist for inspectors, the work around it for analysts, and a JSON API."""
