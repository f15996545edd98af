"""Authentication, authorization and stored secrets."""
