"""Pure functions on SQL syntax trees: the guard, the resolver, the rewriter and the explainer."""
