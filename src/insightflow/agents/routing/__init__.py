"""Decides where a message goes. Shared by the supervisor, the planner and the reflector."""
