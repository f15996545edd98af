"""Reports: storage, prose, refresh and rendering."""
