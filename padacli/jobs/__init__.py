"""Work over cores or a cluster, its progress and its failures."""
