"""Creates backups. It is part of `db` because `Store` backs up before it migrates. See `admin.restore`."""
