"""Results as text, pages and pictures. No arithmetic."""
