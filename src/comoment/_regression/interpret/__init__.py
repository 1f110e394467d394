"""What follows a fit: tests of terms, means, slopes and importance. A plain fit imports none of it."""
