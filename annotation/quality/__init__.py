"""How well people grade: agreement, accuracy and speed, as plain data for pages and the API."""
