"""HTML reports and the concept map's page."""
