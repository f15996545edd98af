"""Actions, which are proposed, approved by a user and then executed once."""
