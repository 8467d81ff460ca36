"""Projects, protocols, photographs, the queue, grades, consensus, export and audit."""
