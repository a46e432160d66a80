"""Quick fixes. A module here only proposes edits for a diagnostic; `actions` offers those that a trial bears out."""
