"""The interactive dashboard: a Dash app over one folder."""
