"""Documents as text, pages and pictures. It knows no analysis, and does no arithmetic."""
